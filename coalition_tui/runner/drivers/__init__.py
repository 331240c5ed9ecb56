"""The drivers. Each turns the machine's effects into one kind of agent's calls, and what it sees into events."""
