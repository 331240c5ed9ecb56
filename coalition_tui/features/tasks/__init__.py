"""Tasks: orders that wait their turn, and are followed until their work has landed."""
