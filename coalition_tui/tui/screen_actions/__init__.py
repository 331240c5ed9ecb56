"""The actions that need a screen: moving about it, and writing in the composer."""

from coalition_tui.tui.screen_actions import activity, agents, inspecting, moving, writing

ACTIONS = [*writing.action, *moving.action, *agents.action, *activity.action, *inspecting.action]
