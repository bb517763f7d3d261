"""Follows each condition from the front end's IR to the final machine code. docs/algorithms.md has the
design.
"""
