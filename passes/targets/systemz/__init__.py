"""SystemZ."""
