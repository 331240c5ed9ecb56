"""Every action, one module for each subject. Importing a module registers its actions, in the order of help."""

from coalition_tui.tui.actions import activity, general, members, messages, rooms, writing

__all__ = ["activity", "general", "members", "messages", "rooms", "writing"]
