"""The rules of a room. They know no I/O, clock or framework."""
