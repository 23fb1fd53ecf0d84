"""Types of file, each read into records or lines."""
