"""The study that asks how people weigh accuracy against diversity."""
