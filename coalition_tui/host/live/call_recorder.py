"""Recording the calls that the host sees as `coalition.tool` events."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.commit_queue import CommitQueue
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.views import Room

log = logging.getLogger(__name__)
QUIET_SECONDS = 60


class CallFailed(CoalitionError):
    """A failure whose message is the host's own fixed words, and so may be shown to the room."""


@dataclass
class Observation:
    """What the maker of a call fills in before it ends."""

    call: str
    seq: int = 0
    """That of its first event, once that is written. A poll that is not shown has none."""
    result: str | None = None
    failed: bool = False
    tokens: int = 0
    events: list[int] = field(default_factory=list)


def tool_event(activity: Activity) -> Draft:
    return Draft(SYSTEM, activity)


def _public_reason(error: BaseException) -> str:
    """An error's message can quote free text, so as a rule the room gets only its code."""
    if isinstance(error, CoalitionError):
        if isinstance(error, CallFailed):
            return error.message
        return error.code
    if isinstance(error, Exception):
        return "internal"
    return "cancelled"


class CallRecorder:
    """Times the calls that pass through the host, and writes their events."""

    def __init__(
        self,
        commits: CommitQueue,
        process: str,
        is_secret: Callable[[Room, object], bool],
        listener: Callable[[Activity], object] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._commits = commits
        self._is_secret = is_secret
        self._process = process
        self._listener = listener
        self._clock = clock
        self._numbers = itertools.count(1)
        self._last_shown: dict[tuple[str, ...], float] = {}
        self.open: set[str] = set()
        """This process's calls whose end is not on disk yet."""

    def new_call(self) -> str:
        """A call's id begins with the process that runs it, so that others can tell when it is orphaned."""
        return f"{self._process}-{next(self._numbers)}"

    def _is_due(self, *what: str) -> bool:
        """True at most once a minute for the same arguments."""
        now = self._clock()
        if what in self._last_shown and now - self._last_shown[what] < QUIET_SECONDS:
            return False
        self._last_shown[what] = now
        return True

    def on_activity(self, activity: Activity, seen: Observation | None = None) -> None:
        """Record a start or an end in `activity.room`. Every call of every kind passes through here."""
        if activity.room not in self._commits.rooms:
            raise CoalitionError("room_not_found", f"No room {activity.room!r} to record this activity in.")

        def append_first_event(batch: Batch) -> None:
            (event, *_) = batch.append(activity.room, [tool_event(activity)])
            if seen:
                seen.seq = event.seq

        if activity.status == "started":
            self.open.add(activity.call)
        if activity.status == "started" or activity.call not in self.open:
            self._commits.write_soon(append_first_event)
        else:
            self._write_end(activity)
        self.tell_listener(activity)

    def tell_listener(self, activity: Activity) -> None:
        try:
            if self._listener:
                self._listener(activity)
        except Exception:
            log.exception("The on_activity callback raised")

    def _write_end(self, end: Activity) -> None:
        def is_running(rooms: Mapping[str, Room]) -> bool:
            return end.room in rooms and any(call.call == end.call for call in rooms[end.room].running)

        def append(batch: Batch) -> None:
            if is_running(batch.rooms):
                batch.append(end.room, [tool_event(end)])

        def finish(written: asyncio.Future[Any]) -> None:
            if not written.cancelled() and written.exception() and is_running(self._commits.rooms):
                asyncio.get_running_loop().call_later(1, self._write_end, end)
            else:
                self.open.discard(end.call)

        self._commits.write_soon(append).add_done_callback(finish)

    @contextmanager
    def observe(
        self,
        room: str,
        agent: str,
        tool: str,
        args: dict[str, Any] | None = None,
        *,
        wait: bool = False,
        quiet: Literal["poll", "refusal"] | None = None,
        end_only: bool = False,
        routine: bool = False,
        seen: Observation | None = None,
    ) -> Iterator[Observation]:
        """Time the block as one call, and record how it ends, whichever way that is.

        A `quiet` call shows once a minute for its agent and tool. A poll that fails in a new way shows
        all the same, since that is what its developer is looking for.
        """
        seen = seen or Observation(self.new_call())
        is_secret = partial(self._is_secret, self._commits.rooms[room])
        args = {name: None if is_secret(value) else value for name, value in (args or {}).items()}
        start = Activity(
            room=room, call=seen.call, seat=agent, tool=tool, args=args, status="started", wait=wait, routine=routine
        )
        shown = quiet is None or self._is_due(room, agent, tool, quiet)
        if shown and not end_only:
            self.on_activity(start, seen)
        began = time.perf_counter()
        try:
            yield seen
        except BaseException as error:
            seen.failed = True
            seen.result = _public_reason(error)
            raise
        finally:
            ms = round((time.perf_counter() - began) * 1000, 2)
            failed_poll = quiet == "poll" and seen.failed and seen.result != "cancelled"
            if failed_poll and self._is_due(room, agent, tool, "failed", seen.result or "") and not shown:
                shown = True
                if not end_only:
                    self.on_activity(start, seen)
            if shown and room not in self._commits.rooms:  # It was purged meanwhile.
                self.open.discard(seen.call)
            elif shown:
                status = "failed" if seen.failed else "done"
                end = start.replace(
                    status=status, ms=ms, result=seen.result, tokens=seen.tokens, events=list(seen.events)
                )
                is_trouble = seen.failed and seen.result != "cancelled"
                self.on_activity(end.replace(routine=False) if is_trouble else end, seen)
