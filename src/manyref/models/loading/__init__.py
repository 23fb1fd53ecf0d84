"""Finding a model's files, and reading its network and its tokeniser from them."""
