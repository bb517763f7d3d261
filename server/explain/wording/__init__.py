"""Turns the passes' reasons into sentences. The sentences themselves are data, in reasons/*.toml."""
