"""Every action, one module for each subject. Importing a module registers its actions."""

from coalition_tui.tui.actions import (
    activity,
    general,
    members,
    messages,
    party,
    rooms,
    table_results,
    table_setup,
    writing,
)

__all__ = ["activity", "general", "members", "messages", "party", "rooms", "table_results", "table_setup", "writing"]
