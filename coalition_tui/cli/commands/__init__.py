"""The commands, a few to a module. Each imports what it needs only when it runs."""
