"""Lent tools: other MCP servers, which the host offers to agents and so observes."""
