"""The pages of `manyref study serve`."""
