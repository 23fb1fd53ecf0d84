"""Metrics. Each gives a value for a set of outputs, from similarities and qualities."""
