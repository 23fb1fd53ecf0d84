"""Comparing systems and choosing among outputs."""
