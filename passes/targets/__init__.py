"""One package for each back end: its hooks, and the passes that only it runs."""
