"""Timings beside the reference tools. Run them with `make bench`."""
