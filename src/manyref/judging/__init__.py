"""Asking a language model about outputs: the questions, who answers them, and the cache."""
