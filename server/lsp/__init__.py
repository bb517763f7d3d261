"""The adapter between the features and the Language Server Protocol. Only this package knows of pygls."""
