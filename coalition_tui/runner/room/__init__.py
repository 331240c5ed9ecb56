"""A runner's side of its room: the connection, what it reads, what it posts and what it reports."""
