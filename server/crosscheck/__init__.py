"""Compares mirls's model of the passes with the user's own llc."""
