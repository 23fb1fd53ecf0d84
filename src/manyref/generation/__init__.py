"""Writing outputs with a model, and fine-tuning one."""
