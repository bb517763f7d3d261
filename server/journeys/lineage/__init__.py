"""Tells which condition each site of a dump is, from the dump before it."""
