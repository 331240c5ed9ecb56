"""A whole host, put together and listening: the store, the doors and the agents that it runs."""
