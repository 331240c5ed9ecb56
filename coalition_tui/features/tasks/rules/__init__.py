"""The rules of tasks. They do no I/O."""
