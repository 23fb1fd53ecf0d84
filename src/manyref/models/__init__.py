"""Finding, loading and running networks. The only code that knows their insides."""
