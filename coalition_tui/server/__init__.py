"""The ways into a host (HTTP, streams, MCP and A2A), which only translate, and the process that serves them."""
