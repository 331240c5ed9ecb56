"""The ways in: HTTP, streams, MCP and A2A. They only translate."""
