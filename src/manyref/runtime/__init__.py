"""Errors, atomic writes, progress, the score cache and running chunks of work."""
