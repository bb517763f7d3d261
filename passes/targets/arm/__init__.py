"""ARM and Thumb2."""
