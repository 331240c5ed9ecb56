"""The Agents tab: the person's team, and the work of one agent."""
