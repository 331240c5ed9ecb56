"""What waits on a person: unread messages, mentions, and their agents' requests and failures."""
