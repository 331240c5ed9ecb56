"""The actions that need a screen: moving about it, and writing in the composer."""

from coalition_tui.tui.screen_actions import (
    activity,
    agents,
    attaching,
    catching_up,
    focusing,
    inspecting,
    moving,
    reviewing,
    writing,
)

ACTIONS = [
    *writing.action,
    *attaching.action,
    *moving.action,
    *catching_up.action,
    *focusing.action,
    *agents.action,
    *reviewing.action,
    *activity.action,
    *inspecting.action,
]
