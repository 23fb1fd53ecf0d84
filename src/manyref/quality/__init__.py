"""Qualities. Each scores one output, and may see its source and references."""
