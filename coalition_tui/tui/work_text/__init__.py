"""How agents' states, turns and calls read, in the tabs and in plain mode."""
