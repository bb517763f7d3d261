"""What a target must answer."""
