"""Finds and runs the user's compilers, with the options that their project builds with."""
