"""The command line: options in, library calls, results out."""
