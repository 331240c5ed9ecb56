"""The one place that uses Textual's private names. A test fails by name when one of them moves."""

import re
from collections.abc import Iterable
from importlib import import_module
from typing import TypeVar

from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import _character_to_key
from textual.message import Message

T = TypeVar("T")

_START = "\x1b[200~"
_END = "\x1b[201~"
# A key with modifiers, as CSI u writes it and as xterm does.
_EXTENDED_KEY = re.compile(
    r"\x1b\[(?:(?P<code>\d{1,3})(?:;(?P<mods>\d{1,2}))?u|27;(?P<xmods>\d{1,2});(?P<xcode>\d{1,3})~)"
)
_CONTROL = 4


def _character(key: re.Match[str]) -> str:
    code = int(key["code"] or key["xcode"])
    modifiers = int(key["mods"] or key["xmods"] or 1) - 1
    if modifiers & _CONTROL:
        return chr(code & 0x1F)
    return chr(code)


class PasteParser(XTermParser):
    """The parser of the terminal's input.

    It reads a paste whole, and the keys that tmux sends when its extended keys are on.

    Textual's parser takes an escape sequence inside a bracketed paste for keys, which then arrive before the
    text. tmux writes each line break of a paste as such a sequence.
    """

    _pasted: str | None = None
    """What has come of a paste that is under way."""
    _tail = ""
    """The end of the last input, which may hold the first half of a paste's marker."""

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[events.Key]:
        """In xterm's form Textual takes ctrl+j for the letter j. It reads the other form rightly."""
        key = _EXTENDED_KEY.fullmatch(sequence)
        if key and key["xcode"]:
            sequence = f"\x1b[{key['xcode']};{key['xmods']}u"
        return super()._sequence_to_key_events(sequence, alt)

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                _, started, rest = (self._tail + data).partition(_START)
                yield from super().feed(data[: len(data) - len(rest)])
                self._tail = "" if started else (self._tail + data)[-len(_START) :]
                self._pasted = "" if started else None
            else:
                self._pasted, ended, rest = (self._pasted + data).partition(_END)
                if ended:
                    yield events.Paste(_EXTENDED_KEY.sub(_character, self._pasted).replace("\0", ""))
                    self._pasted = None
                    # To Textual's parser the paste was empty.
                    yield from (token for token in super().feed(_END) if not isinstance(token, events.Paste))
            data = rest


def key_of_character(character: str) -> str:
    return _character_to_key(character)


def bind_only(node: DOMNode, key: str, action: str) -> None:
    """Give a key a job in this node alone. Textual's `bind` would add to a list that its whole class shares."""
    node._bindings.key_to_bindings[key] = [Binding(key, action, priority=True)]


class AppWithInternals(App[T], inherit_bindings=False):
    """Textual's app, with the few private things that Coalition needs of it."""

    def __init__(self) -> None:
        super().__init__()
        # A driver makes its own parser, and offers no way to choose another.
        vars(import_module(self.driver_class.__module__))["XTermParser"] = PasteParser

    def send_to_terminal(self, codes: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(codes)

    def forget_mouse_press(self) -> None:
        """Its release then makes no click."""
        self._mouse_down_widget = None

    def outcome_of_crash(self, error: BaseException) -> T:
        raise NotImplementedError

    def _fatal_error(self) -> None:
        """Textual would print every local variable, tokens among them."""
        assert self._exception is not None
        self._return_value = self.outcome_of_crash(self._exception)
        self._close_messages_no_wait()
