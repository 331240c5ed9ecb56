"""Finding out about an agent's work. Nothing here changes a folder or a repository."""
