"""`mirls:` comments in source files, and whether the compiled code meets them."""
