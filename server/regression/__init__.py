"""Regression tests: cutting a function down to one, and keeping its CHECK lines current."""
