"""The reasons for a condition's form."""
