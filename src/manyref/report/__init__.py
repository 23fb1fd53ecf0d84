"""Results as terminal tables, files, plots and pages."""
