"""Proposing a charter's facts from a goal, with libraries. What could be read in two ways is left open."""
