"""The library's version, which every signature carries."""

VERSION = "0.1.0"
