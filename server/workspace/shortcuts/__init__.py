"""Runs the passes on a few blocks of a long function, where that gives the verdicts of a whole run."""
