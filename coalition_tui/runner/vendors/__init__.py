"""What is particular to each coding agent that Coalition knows by name."""
