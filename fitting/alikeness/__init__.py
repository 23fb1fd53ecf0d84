"""Fitting and testing the weights of the recommended alikeness."""
