"""Faster ways to the same numbers: no padding, shared prefixes and prepacked weights."""
