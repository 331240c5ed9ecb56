"""Everything that a person can do in the app. Keys, the palette, slash commands, the menu and help all read this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp

Run = TypeVar("Run", bound=Callable[..., Any])

# Where an action's keys work, and the heading under which help lists it.
SCOPES = {
    "app": "Anywhere",
    "composer": "Composer",
    "moving": "Transcript and lists",
    "transcript": "Transcript",
    "members": "In the room",
    "calls": "Activity",
    "activity": "Activity view",
    "figures": "Activity view, by tool",
    "table": "Table",
    "party": "Party",
}


@dataclass(frozen=True)
class Action:
    id: str
    """The function's name, and the action's name under `[keys]` in config.toml."""
    title: str
    """The function's docstring."""
    run: Callable[..., Any]
    keys: tuple[str, ...] = ()
    scope: str = "app"
    slash: str | None = None
    usage: str = ""
    """What may follow the slash command. If set, `run` takes that text as its second argument."""
    hint: str | None = None
    """Its word in the bottom line."""
    hint_when: "Callable[[CoalitionApp], bool] | None" = None
    """Hides only the hint. The key still answers, and can say why not."""
    menu: bool = False
    listed: bool = True
    """Whether the palette offers it. Moving a cursor makes no sense from there."""
    when: "Callable[[CoalitionApp], bool] | None" = None


ACTIONS: dict[str, Action] = {}


def action(keys: str = "", **details: Any) -> Callable[[Run], Run]:
    """Register a function of the app. If it returns False, its key goes on to the focused widget."""

    def register(run: Run) -> Run:
        title = (run.__doc__ or "").rstrip(".")
        ACTIONS[run.__name__] = Action(run.__name__, title, run, tuple(keys.split()), **details)
        return run

    return register
