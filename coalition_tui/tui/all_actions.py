"""Putting the actions of the app and of its features together."""

from collections.abc import Sequence

from coalition_tui.local.home import Home
from coalition_tui.local.settings import Settings
from coalition_tui.tui import screen_actions
from coalition_tui.tui.actions import shared_actions
from coalition_tui.tui.keymap import Keymap
from coalition_tui.tui.view import AppFeature

# A browser acts on these itself, and no page can have them.
_KEPT_BY_BROWSERS = ("ctrl+n", "ctrl+t", "ctrl+w", "ctrl+q", "ctrl+tab", "f11", "f12")


def keymap_for(features: Sequence[AppFeature], settings: Settings, home: Home, *, in_browser: bool = False) -> Keymap:
    """The full app's. Plain mode has the same but for those that only move about a screen."""
    return Keymap(
        [*screen_actions.ACTIONS, *shared_actions(features)],
        settings.keys,
        home.config,
        _KEPT_BY_BROWSERS if in_browser else (),
    )
