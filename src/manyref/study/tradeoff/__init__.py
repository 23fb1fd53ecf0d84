"""The study that asks how people weigh accuracy against diversity (Fang and Jiang 2022).

Texts are points, given by their embeddings. "The plane" lies midway between two references of an
example, and d is a text's distance from it. docs/tradeoff-study.md describes the whole design.
"""
