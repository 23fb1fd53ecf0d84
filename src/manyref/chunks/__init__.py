"""A chunk of examples as arrays of text ids, and the scores of its pairs."""
