"""Agents' own work on the host: their reports, what is kept of them, and their operators' controls."""
