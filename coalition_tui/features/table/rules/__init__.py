"""The rules of the Table. They know no I/O, clock or framework."""
