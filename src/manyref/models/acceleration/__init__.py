"""Faster ways to run a network: no padding, shared prefixes, and faster linear layers."""
