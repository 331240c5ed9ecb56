"""The HTTP routes and the WebSocket streams."""
