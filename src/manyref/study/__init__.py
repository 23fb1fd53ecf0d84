"""Preparing, serving and analysing a human study of the trade-off."""
