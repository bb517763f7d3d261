"""Changes that may flip a condition, and the compiles that try them."""
