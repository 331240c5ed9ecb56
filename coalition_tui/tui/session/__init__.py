"""One person's sitting, without any screen: the open room, drafts, the outbox and what is kept on disk."""
