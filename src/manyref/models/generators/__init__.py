"""Networks that write text: scoring a target, decoding, and the training loss."""
