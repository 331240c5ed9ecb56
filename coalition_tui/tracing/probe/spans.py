"""Spans: the runs and calls of the program, named as in OpenTelemetry's conventions for GenAI."""

from __future__ import annotations

import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from types import TracebackType
from typing import Any, NamedTuple

from . import connection
from .values import as_text

MODEL = "chat"
TOOL = "execute_tool"
RUN = "invoke_agent"

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow every start)
_PAUSES = ("GraphInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred")
"""What frameworks raise in order to ask a person, or to hand over."""
_ATTRIBUTES = {
    "model": "gen_ai.request.model",
    "instructions": "gen_ai.system_instructions",
    "tools": "gen_ai.tool.definitions",
    "messages": "gen_ai.input.messages",
    "answer": "gen_ai.output.messages",
    "tokens_in": "gen_ai.usage.input_tokens",
    "tokens_out": "gen_ai.usage.output_tokens",
    "tokens_from_cache": "gen_ai.usage.cache_read.input_tokens",
    "tokens_to_cache": "gen_ai.usage.cache_creation.input_tokens",
    "tool": "gen_ai.tool.name",
    "call_id": "gen_ai.tool.call.id",
    "arguments": "gen_ai.tool.call.arguments",
    "result": "gen_ai.tool.call.result",
    "response": "coalition.response",
    "stop_reason": "coalition.stop_reason",
    "tool_choice": "coalition.tool_choice",
}


class Place(NamedTuple):
    """Where a span stands, for those inside it."""

    trace: str
    id: str
    began: int


_current: ContextVar[Span | None] = ContextVar("coalition_span", default=None)
_loose_runs: dict[str, Place] = {}
other_places: list[Callable[[], Place | None]] = []
"""Each gives the span that is current in some other system of spans."""


def current() -> Span | None:
    """A span that was begun in a callback is never taken off the context, so those that have ended are skipped."""
    span = _current.get()
    while span and span.has_ended:
        span = span.outer
    return span


def place_of(span: Span | None) -> Place | None:
    if span is None:
        return None
    return span.place


def innermost(*places: Place | None) -> Place | None:
    return max(filter(None, places), key=lambda place: place.began, default=None)


def _present_test() -> str:
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]


def loose_run() -> Place:
    """For calls that no framework's run holds: the program as a whole, or the test that pytest is at."""
    test = _present_test()
    if test not in _loose_runs:
        place = _loose_runs[test] = Place(os.urandom(16).hex(), os.urandom(8).hex(), time.time_ns())
        name = test or " ".join(sys.argv)
        connection.send({**place._asdict(), "source": "", "parent": "", "name": name, "ended": None, "attributes": {}})
    return _loose_runs[test]


class Span:
    """A run or a call. As a context manager it is the current span, and ends with the block."""

    def __init__(self, source: str, operation: str, name: str, *, within: Span | None = None) -> None:
        self.source = source
        self.operation = operation
        self.outer = within or current()
        self.has_ended = False
        self.is_asking = operation == MODEL
        """While this holds, a request to a model is this same call, seen further down."""
        self.holds_other_calls = True
        """False for a generator, whose caller goes on between its items."""
        self.call_id: object = None
        self._name = name
        self._attributes = {"gen_ai.operation.name": operation}
        self._failure: dict[str, object] = {}
        self._parent = ""
        self.place = Place(os.urandom(16).hex(), os.urandom(8).hex(), time.time_ns())
        with suppress(Exception):
            self._find_its_parent()

    def _find_its_parent(self) -> None:
        parent = innermost(place_of(self.outer), *(place() for place in other_places))
        if parent is None and self.operation != RUN:
            parent = loose_run()
        if parent is None and _present_test():
            self._name = f"{_present_test()} {self._name}"
        if parent:
            self._parent = parent.id
            self.place = self.place._replace(trace=parent.trace)

    def note(self, read: Callable[..., dict[str, Any]], *arguments: object) -> None:
        """`read` gives its values, by the short names above. It may raise, as on a library's new version."""
        with suppress(Exception):
            values = read(*arguments)
            self._attributes |= {_ATTRIBUTES[name]: as_text(one) for name, one in values.items() if one is not None}

    def start(self) -> Span:
        self._send(None)
        return self

    def make_current(self) -> Callable[[], object]:
        """Returns what undoes it."""
        before = _current.get()
        _current.set(self)
        return lambda: _current.set(before)

    def returning(self, result: Any) -> Any:
        self.note(lambda: {"result": as_text(result)})
        return result

    def fail(self, error: BaseException | str) -> None:
        with suppress(Exception):
            if isinstance(error, str):
                self._failure = {"is_error": True, "message": error}
            elif type(error).__name__ in _PAUSES:
                self.returning(f"(It paused the run, with {type(error).__name__}.)")
            elif not isinstance(error, GeneratorExit):
                self._failure = {"is_error": True, "exception": self._fields_of(error)}

    def _fields_of(self, error: BaseException) -> dict[str, str]:
        told = traceback.TracebackException.from_exception(error)
        if self.operation == MODEL:  # The program's own frame lies above such a call.
            told.stack[:0] = traceback.extract_stack()
        told.stack[:] = [frame for frame in told.stack if not frame.filename.startswith(_FOLDER)]
        return {
            "exception.type": type(error).__name__,
            "exception.message": str(error),
            "exception.stacktrace": "".join(told.format()),
        }

    def end(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self._send(time.time_ns())

    def _send(self, ended: int | None) -> None:
        """Each attribute is sent once."""
        with suppress(Exception):
            about = {"source": self.source, "parent": self._parent, "name": self._name, "ended": ended}
            connection.send({**self.place._asdict(), **about, "attributes": self._attributes, **self._failure})
        self._attributes = {}

    def __enter__(self) -> Span:
        self._leave = self.start().make_current()
        if not self.holds_other_calls:
            self._leave()
        return self

    def __exit__(self, kind: object, error: BaseException | None, frames: TracebackType | None) -> None:
        if self.holds_other_calls:
            self._leave()
        if error is not None:
            self.fail(error)
            hide_our_frame(error)
        self.end()


def hide_our_frame(error: BaseException) -> None:
    """So that the program prints the traceback that it would without `watch`."""
    frames = error.__traceback__
    if frames and frames.tb_frame.f_code.co_filename.startswith(_FOLDER):
        error.__traceback__ = frames.tb_next


def is_asking_a_model() -> bool:
    span = current()
    return span is not None and span.is_asking


def tool_span(source: str, tool: str, arguments: object, call_id: object = None, within: Span | None = None) -> Span:
    span = Span(source, TOOL, tool, within=within)
    span.call_id = call_id
    span.note(lambda: {"tool": tool, "arguments": arguments, "call_id": call_id})
    return span


class Unwatched:
    """A block of a wrapper that needs no span."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, frames: TracebackType | None) -> None:
        if error is not None:
            hide_our_frame(error)
