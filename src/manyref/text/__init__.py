"""Tokens, n-grams, sentences and words: text processing that needs no model."""
