"""Conditions, followed through the dumps of the user's compiler from the source to the assembly."""
