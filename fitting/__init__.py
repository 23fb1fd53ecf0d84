"""The scripts that fit the weights in src/manyref/quality/fitted, and check them."""
