"""Preparing, serving and analysing studies with human raters."""
