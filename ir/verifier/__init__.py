"""Checks of a machine function, beyond its syntax."""
