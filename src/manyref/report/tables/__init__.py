"""The table of a comparison, as CSV, Markdown or LaTeX."""
