"""Networks that read text: token states, sentence embeddings and cross-encoders."""
