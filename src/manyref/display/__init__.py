"""Numbers, text and tables, made fit to show."""
