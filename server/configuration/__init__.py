"""From llc's options and `RUN:` lines to the subtarget and the passes that apply to a function."""
