"""How well metrics agree with human ratings."""
