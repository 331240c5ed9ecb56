"""Which key and which slash command runs which action."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from textual.keys import KEY_ALIASES, Keys

from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui.action import Action
from coalition_tui.tui.session.typed import Typed, parse_typed, shell_command_in, with_agents_command
from coalition_tui.tui.terminal.textual_internals import key_of_character

_MODIFIERS = re.compile(r"^(?:(?:ctrl|alt|shift|super)\+)*")
_NAMED_KEYS = {*(key.value for key in Keys), *KEY_ALIASES, "space"}
_SHORT = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "ctrl+down": "^↓"}
_LONG = {short: long for long, short in _SHORT.items()}
_FIRST_HINTS = ("interrupt", "send_output", "start_team", "cancel", "send_comments", "comment", "check", "land")
_PLACE_AMONG_HINTS = dict.fromkeys(_FIRST_HINTS, -1) | dict.fromkeys(("menu", "help", "quit"), 1)


def _textual_name(key: str) -> str | None:
    """For a key as people write it. None if it is no key."""
    key = key.strip()
    if len(key) > 1:
        key = key.lower()
    base = _MODIFIERS.sub("", key)
    modifiers = key.removesuffix(base)
    if len(base) == 1:
        return modifiers + key_of_character(base)
    name = _LONG.get(base, base)
    if name in _NAMED_KEYS:
        return modifiers + name
    return None


class Keymap:
    """The actions by key and by slash command, with the user's changes."""

    def __init__(
        self,
        actions: Iterable[Action],
        rebound: Mapping[str, list[str]],
        source: object,
        unusable: Collection[str] = (),
    ) -> None:
        """A key that the user gives to one action is taken from any other that it would hide."""
        self.actions = {action.id: action for action in actions}
        self.commands = {action.slash: action for action in self.actions.values() if action.slash}
        self._check(rebound, source)
        taken = {(self.actions[name].scope, _textual_name(key)) for name, keys in rebound.items() for key in keys}
        self.keys: dict[str, list[str]] = {}
        self._bound: dict[tuple[str, str | None], Action] = {}
        for name, action in self.actions.items():
            its_own = [key for key in action.keys if (action.scope, _textual_name(key)) not in taken]
            self.keys[name] = [key for key in rebound.get(name, its_own) if _textual_name(key) not in unusable]
            self._bound |= {(action.scope, _textual_name(key)): action for key in self.keys[name]}

    def _check(self, rebound: Mapping[str, list[str]], source: object) -> None:
        for name, keys in rebound.items():
            if name not in self.actions:
                hint = did_you_mean(name, self.actions)
                raise CoalitionError("bad_file", f"{source}: keys.{name}: no such action.{hint}")
            for key in keys:
                if _textual_name(key) is None:
                    raise CoalitionError(
                        "bad_file", f"{source}: keys.{name}: {key!r} is not a key. Write one like ctrl+r."
                    )

    def parse(self, typed: str, team: Sequence[Teammate] = ()) -> Typed:
        """`team` are the person's agents in the room, which have commands of their own."""
        command = shell_command_in(typed)
        if command is not None:
            return Typed("sh", command)
        if typed.startswith("!!"):
            return Typed(None, typed[1:])
        typed = with_agents_command(typed, self.commands, team)
        return parse_typed(typed, self.commands, [name for name, action in self.commands.items() if action.private])

    def shown(self, name: str) -> str:
        """The action's first key, or else its slash command, as the screen writes it."""
        key = next(iter(self.keys[name]), f"/{self.actions[name].slash or name}")
        return _SHORT.get(key, key).replace("ctrl+", "^")

    def offered(self, context: object) -> list[Action]:
        return [action for action in self.actions.values() if action.is_offered(context)]

    def hinted(self, scopes: Iterable[str], context: object) -> list[Action]:
        """For the bottom line. What matters most comes first, and the menu, help and quit last."""
        hinted = [
            action
            for scope in scopes
            for action in self.actions.values()
            if action.hint and action.scope == scope and self.keys[action.id] and action.is_offered(context)
        ]
        return sorted(hinted, key=lambda action: _PLACE_AMONG_HINTS.get(action.id, 0))

    def action_for(self, key: str, scopes: Iterable[str], context: object) -> Action | None:
        for scope in scopes:
            action = self._bound.get((scope, key))
            if action and action.is_available(context):
                return action
        return None
