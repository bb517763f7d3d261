"""Files and dumps: their sections, and the ways from text to functions and back."""
