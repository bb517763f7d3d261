"""The command line. It never imports pygls, except to serve."""
