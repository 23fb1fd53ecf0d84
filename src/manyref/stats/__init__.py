"""Intervals, tests and correlations. Nothing here knows about text."""
