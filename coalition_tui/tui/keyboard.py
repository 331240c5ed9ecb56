"""From a key to what it does, strictly in the order typed.

Textual hands each key to a widget's own queue, so keys that arrive in one burst, as they do over a slow
link, can overtake each other. Here each is finished before the next is looked at.
"""

import asyncio
import re
from collections import deque
from typing import TYPE_CHECKING

from textual import events
from textual.keys import KEY_ALIASES, Keys, _character_to_key
from textual.widgets import Input, TextArea

from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.tui.registry import ACTIONS, Action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp

# No finger is this fast: keys closer together than this were pasted.
_PASTE_GAP = 0.02
_PASTE_PAUSE = 0.15
_PASTED = {"enter": "\n", "ctrl+j": "\n", "tab": "\t"}
_MODIFIERS = re.compile(r"^(?:(?:ctrl|alt|shift|super)\+)*")
_NAMED_KEYS = {*(key.value for key in Keys), *KEY_ALIASES, "space"}
_SHORT = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


def _normal(key: str) -> str | None:
    """Textual's name for a key as people write it, or None if it is no key."""
    key = key.strip() if len(key.strip()) == 1 else key.strip().lower()
    base = _MODIFIERS.sub("", key)
    name = _character_to_key(base) if len(base) == 1 else {v: k for k, v in _SHORT.items()}.get(base, base)
    return key.removesuffix(base) + name if len(base) == 1 or name in _NAMED_KEYS else None


def keys_for(rebound: dict[str, list[str]], source: object) -> dict[str, tuple[str, ...]]:
    """Each action's keys. A key that the user gives to one action is taken from any other that it would hide."""
    for name, keys in rebound.items():
        if name not in ACTIONS:
            raise CoalitionError("bad_file", f"{source}: keys.{name}: no such action.{did_you_mean(name, ACTIONS)}")
        for key in keys:
            if _normal(key) is None:
                raise CoalitionError("bad_file", f"{source}: keys.{name}: {key!r} is not a key. Write one like ctrl+r.")
    taken = {(ACTIONS[name].scope, _normal(key)) for name, keys in rebound.items() for key in keys}
    return {
        name: tuple(rebound.get(name, [key for key in one.keys if (one.scope, _normal(key)) not in taken]))
        for name, one in ACTIONS.items()
    }


class Keyboard:
    def __init__(self, app: "CoalitionApp", keys: dict[str, tuple[str, ...]]) -> None:
        self.keys = keys
        self.commands = {one.slash: one for one in ACTIONS.values() if one.slash}
        self._app = app
        self._bound = {(ACTIONS[name].scope, _normal(key)): ACTIONS[name] for name in keys for key in keys[name]}
        self._waiting: deque[events.Key] = deque()
        self._last_pasted: events.Key | None = None

    def shown(self, name: str) -> str:
        """The action's first key, or else its slash command, as the screen writes it."""
        key = next(iter(self.keys[name]), f"/{ACTIONS[name].slash or name}")
        return _SHORT.get(key, key).replace("ctrl+", "^")

    def scopes(self) -> tuple[str, ...]:
        return (*getattr(self._app.main.focused, "SCOPES", ()), "app")

    def available(self) -> list[Action]:
        return [one for one in ACTIONS.values() if one.when is None or one.when(self._app)]

    def hinted(self) -> list[Action]:
        scopes = self.scopes()
        hinted = [one for scope in scopes for one in ACTIONS.values() if one.hint and one.scope == scope]
        hinted.sort(key=lambda one: one.id in ("menu", "help", "quit"))
        bound = (one for one in hinted if self.keys[one.id])
        return [one for one in bound if all(holds(self._app) for holds in (one.when, one.hint_when) if holds)]

    def action_for(self, key: str, scopes: tuple[str, ...]) -> Action | None:
        bound = (self._bound.get((scope, key)) for scope in scopes)
        return next((one for one in bound if one and (one.when is None or one.when(self._app))), None)

    def arrived(self, event: events.Key) -> None:
        self._waiting.append(event)

    async def handle(self, event: events.Key) -> bool:
        """False leaves the key to Textual."""
        while self._waiting and self._waiting.popleft() is not event:
            pass
        app, focused = self._app, self._app.focused
        is_text = isinstance(focused, Input | TextArea)
        if is_text and await self._is_pasted(event):
            return True
        if is_text and event.is_printable and event.character:
            self.type(event.character)
            return True
        on_main = app.screen is app.main
        found = self.action_for(event.key, self.scopes() if on_main else ("app",))
        if found and (on_main or found.id == "quit") and app.do(found.id):
            await asyncio.sleep(0)  # An action that opens a window does so before the next key.
            return True
        if binding := app.screen.active_bindings.get(event.key):
            return await app.run_action(binding.binding.action, binding.node)
        return False

    def type(self, text: str) -> None:
        focused, composer = self._app.focused, self._app.main.composer
        if focused is composer:
            composer.forget_cycle()
            composer.type(text)
        elif isinstance(focused, Input):
            focused.replace(text.replace("\n", " "), *focused.selection)
        elif isinstance(focused, TextArea):
            focused.replace(text, *focused.selection, maintain_selection_offset=False)

    async def _is_pasted(self, event: events.Key) -> bool:
        """Without bracketed paste, a paste is a burst of keys. Its line breaks must not send it."""
        last, self._last_pasted = self._last_pasted, None
        going_on = last is not None and event.time - last.time < _PASTE_PAUSE
        if going_on and (event.is_printable or event.key in _PASTED):
            self._last_pasted = event
            if not (last and (last.key, event.key) == ("enter", "ctrl+j")):
                self.type(_PASTED.get(event.key) or event.character or "")
            return True
        if event.key != "enter" or self._app.focused is not self._app.main.composer:
            return False
        if not self._waiting:
            await asyncio.sleep(_PASTE_GAP)
        follower = self._waiting[0] if self._waiting else None
        if follower and follower.time - event.time < _PASTE_GAP and (follower.is_printable or follower.key in _PASTED):
            self._last_pasted = event
            self.type("\n")
            return True
        return False
