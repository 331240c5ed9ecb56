"""Requests to a host, and an operator's requests to a runner. The app, the commands and `client` all use these."""
