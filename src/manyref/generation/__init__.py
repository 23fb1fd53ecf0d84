"""Fine-tuning generators and decoding them."""
