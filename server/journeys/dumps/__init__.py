"""Finds the conditions in one function's IR, MIR or assembly, fast enough for thousands of dumps."""
