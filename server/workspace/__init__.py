"""A document with the user's options, and what is known of each function in it."""
