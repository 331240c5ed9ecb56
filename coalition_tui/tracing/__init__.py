"""An agent developer's own agent: its spans, its plain functions, and the MCP servers that it calls."""
