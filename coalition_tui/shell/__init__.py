"""What all shell commands share, those of features too: where they work, their options, and ways to print."""
