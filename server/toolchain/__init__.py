"""The bridge to the user's own llc and clang. Nothing else in mirls needs either."""
