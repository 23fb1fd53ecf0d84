"""Tasks with a right answer: finding the answer that a text settles on, and comparing by value."""
