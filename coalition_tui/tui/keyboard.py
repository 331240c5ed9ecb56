"""From a key to what it does, strictly in the order typed.

Textual hands each key to a widget's own queue, so keys that arrive in one burst, as they do over a slow
link, can overtake each other. Here each is finished before the next is looked at.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from textual import events
from textual.app import App
from textual.widgets import Input, TextArea

from coalition_tui.tui.tabs.room.composer import Composer

# No finger is this fast: keys closer together than this were pasted.
_PASTE_GAP = 0.02
_PASTE_PAUSE = 0.15
_PASTED = {"enter": "\n", "ctrl+j": "\n", "tab": "\t"}


class Keyboard:
    """The queue of typed keys."""

    def __init__(self, app: App[Any], composer: Composer, run_key: Callable[[str], bool]) -> None:
        """`run_key` runs a key's action, and is false if it has none."""
        self._app = app
        self._composer = composer
        self._run_key = run_key
        self._waiting: deque[events.Key] = deque()
        self._last_pasted: events.Key | None = None

    def arrived(self, event: events.Key) -> None:
        self._waiting.append(event)

    async def handle(self, event: events.Key) -> bool:
        """False leaves the key to Textual."""
        while self._waiting and self._waiting.popleft() is not event:
            pass
        app = self._app
        focused = self._app.focused
        is_text = isinstance(focused, Input | TextArea)
        if is_text and await self._is_pasted(event):
            return True
        if is_text and event.is_printable and event.character:
            self.type(event.character)
            return True
        if self._run_key(event.key):
            await asyncio.sleep(0)  # An action that opens a window does so before the next key.
            return True
        if binding := app.screen.active_bindings.get(event.key):
            return await app.run_action(binding.binding.action, binding.node)
        return False

    def paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if self._app.focused is self._composer:
            text = self._composer.as_pasted(text)
        self.type(text)

    def type(self, text: str) -> None:
        focused = self._app.focused
        composer = self._composer
        if focused is composer:
            composer.forget_cycle()
            composer.type(text)
        elif isinstance(focused, Input):
            focused.replace(text.replace("\n", " "), *focused.selection)
        elif isinstance(focused, TextArea):
            focused.replace(text, *focused.selection, maintain_selection_offset=False)

    async def _is_pasted(self, event: events.Key) -> bool:
        """Without bracketed paste, a paste is a burst of keys. Its line breaks must not send it."""
        last = self._last_pasted
        self._last_pasted = None
        going_on = last is not None and event.time - last.time < _PASTE_PAUSE
        if going_on and (event.is_printable or event.key in _PASTED):
            self._last_pasted = event
            if not (last and (last.key, event.key) == ("enter", "ctrl+j")):
                self.type(_PASTED.get(event.key) or event.character or "")
            return True
        if event.key != "enter" or self._app.focused is not self._composer:
            return False
        if not self._waiting:
            await asyncio.sleep(_PASTE_GAP)
        follower = self._waiting[0] if self._waiting else None
        if follower and follower.time - event.time < _PASTE_GAP and (follower.is_printable or follower.key in _PASTED):
            self._last_pasted = event
            self.type("\n")
            return True
        return False
