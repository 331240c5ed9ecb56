"""The rules of the Table and the Steward. They know no I/O, clock or framework."""
