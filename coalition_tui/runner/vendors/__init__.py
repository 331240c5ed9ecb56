"""The coding agents that Coalition knows by name. Each has one folder here, with all that is particular to it."""
