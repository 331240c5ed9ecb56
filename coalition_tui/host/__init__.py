"""Runs commands: identity, ordering, fan-out, presence and activity."""
