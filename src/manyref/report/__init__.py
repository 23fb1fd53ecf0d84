"""Writing results as pages, plots and tables."""
