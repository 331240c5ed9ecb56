"""All that is particular to opencode."""
