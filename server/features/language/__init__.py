"""Navigation and typing aids. They read tokens, not the model, so they work on any text and start at once."""
