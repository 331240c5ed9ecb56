"""What a pane tells its parents. A pane never reaches for the app or for another pane."""

from dataclasses import dataclass

from textual.message import Message

from coalition_tui.protocol.views import Reaction


@dataclass
class RunAction(Message):
    """A click has asked for an action."""

    name: str
    text: str = ""
    quiet: bool = False
    """The person did not ask for it, so a refusal is not shown."""


@dataclass
class ItemChosen(Message):
    """An item of a list was clicked, which is the same as Enter on it."""

    scopes: tuple[str, ...]


class NeedsRepaint(Message):
    """A pane has changed what it would draw."""


class TextPressed(Message):
    """A mouse button went down on the transcript or the reactions."""


@dataclass
class ReactionHovered(Message):
    """The mouse is over a reaction, or has left it."""

    target: tuple[int, Reaction] | None
    """A message's seq, or 0 for the marked one, and the reaction."""
