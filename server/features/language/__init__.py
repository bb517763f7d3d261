"""Navigation and typing aids. They read drafts, not the model, so they work on any text and start at once."""
