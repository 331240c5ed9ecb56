"""The context of an action in the full app."""

from dataclasses import dataclass

from coalition_tui.tui.context import Context
from coalition_tui.tui.main_screen import MainScreen
from coalition_tui.tui.theming import Theming


@dataclass(frozen=True, kw_only=True)
class ScreenContext(Context):
    """A context that also has the screen."""

    screen: MainScreen
    theming: Theming
