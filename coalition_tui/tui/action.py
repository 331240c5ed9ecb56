"""Something that a person can do. Keys, the palette, slash commands, the menu, help and plain mode all read these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

Run = TypeVar("Run", bound=Callable[..., Any])
Condition = Callable[[Any], bool]
"""It is given the same context as the action."""

# Where an action's keys work, and the heading under which help lists it. A feature's tab is a scope too.
SCOPES = {
    "app": "Anywhere",
    "composer": "Composer",
    "moving": "Transcript and lists",
    "transcript": "Transcript",
    "members": "In the room",
    "agents": "Agents tab",
    "work": "Agents tab, an agent's work",
    "review": "Review tab",
    "files": "Review tab, the files",
    "diff": "Review tab, the diff",
    "calls": "Activity",
    "activity": "Activity view",
    "inspector": "Activity view, the list",
    "figures": "Activity view, by tool",
}

_owners: dict[str, str] = {}


@dataclass(frozen=True)
class Action:
    """One thing that a person can do, with its keys and its slash command."""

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
    private: bool = False
    """What follows its slash command must reach neither the room nor the input history."""
    preview: Callable[[Any, str], str] | None = None
    """Given the session and what follows its slash command, the composer's title while that is typed."""
    hint: str | None = None
    """Its word in the bottom line."""
    menu: bool = False
    listed: bool = True
    """Whether the palette offers it. Moving a cursor makes no sense from there."""
    when: Condition | None = None
    """While this is false it cannot be run, by any way."""
    offered_when: Condition | None = None
    """While this is false it is only not shown. Its key still answers, and can say why not."""

    def is_available(self, context: object) -> bool:
        return self.when is None or self.when(context)

    def is_offered(self, context: object) -> bool:
        return self.is_available(context) and (self.offered_when is None or self.offered_when(context))

    def start(self, context: object, text: str) -> Any:
        if self.usage:
            return self.run(context, text)
        return self.run(context)


class Actions:
    """The actions of one module. It is also the decorator that makes a function one of them."""

    def __init__(self) -> None:
        self._actions: list[Action] = []

    def __iter__(self) -> Iterator[Action]:
        return iter(self._actions)

    def __call__(self, keys: str = "", **details: Any) -> Callable[[Run], Run]:
        """If the function returns False, its key goes on to the focused widget."""

        def register(run: Run) -> Run:
            action = Action(run.__name__, (run.__doc__ or "").rstrip("."), run, tuple(keys.split()), **details)
            _claim(action.id, run.__module__)
            if action.slash:
                _claim(f"/{action.slash}", run.__module__)
            self._actions.append(action)
            return run

        return register


def _claim(name: str, module: str) -> None:
    if name in _owners:
        raise TypeError(f"Two actions are called {name}: in {_owners[name]} and in {module}")
    _owners[name] = module
