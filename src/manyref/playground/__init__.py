"""A local page for trying metrics."""
