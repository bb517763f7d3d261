"""Verdicts in words: explanations, what-ifs and reports."""
