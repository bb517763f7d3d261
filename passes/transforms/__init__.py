"""The passes that are the same for every target."""
