"""Metrics: a similarity plus a reduction, or a count over a set of outputs."""
