"""How alike two answers to one source are."""
