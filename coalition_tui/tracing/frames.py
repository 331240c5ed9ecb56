"""The calls in a tapped stream: `python -m coalition_tui.tracing.frames SETUP` reads the copy."""

import json
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from coalition_tui.local import taps
from coalition_tui.local.home import Home
from coalition_tui.local.settings import load_settings
from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import cut
from coalition_tui.protocol.parsing.loose_json import Json, as_text, objects_in, part
from coalition_tui.protocol.reporting.call_text import argument_names, as_kept, call_title
from coalition_tui.protocol.reporting.reports import CallReport, WholeCall
from coalition_tui.tracing.sender import Sender
from coalition_tui.tracing.tap import HEADER, TO_SERVER

# Any other request shows only if it fails.
_CALLS = ("tools/call", "resources/read", "prompts/get")
# What a client tries first, to learn which protocol the server speaks.
_PROBE = "server/discover"
_FRAME_BYTES = limits.WHOLE_PART_BYTES // 2 - limits.KIB
_LONGEST_LINE = 128 * limits.MIB


class _Open(NamedTuple):
    """A request that has had no answer yet."""

    report: CallReport
    began: float
    method: str


class Frames:
    """Pairs a stream's requests with their answers, and reports each pair as a call."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._own = secrets.token_hex(4)
        self._count = 0
        self._unfinished = [bytearray(), bytearray()]
        self._open: dict[str, _Open] = {}

    def take(self, direction: int, at: float, data: bytes) -> Iterator[CallReport]:
        unfinished = self._unfinished[direction]
        if not data or len(unfinished) > _LONGEST_LINE:
            unfinished.clear()
        *ends, rest = data.split(b"\n")
        for end in ends:
            frame = (unfinished + end).decode(errors="replace")
            unfinished.clear()
            for message in _messages_in(frame):
                yield from (self._asked if direction == TO_SERVER else self._answered)(message, frame, at)
        unfinished += rest

    def _asked(self, message: Json, frame: str, at: float) -> Iterator[CallReport]:
        method = message.get("method")
        if method == "notifications/cancelled":
            yield from self._end(part(message, "params", "requestId"), at, "The client cancelled it.", f"→ {frame}")
        if not isinstance(method, str) or "id" not in message:
            return
        tool = method
        arguments = message.get("params")
        if method == "tools/call":
            tool = as_text(part(arguments, "name"))
            arguments = part(arguments, "arguments") or {}
        elif isinstance(arguments, dict):
            arguments = {name: value for name, value in arguments.items() if name != "_meta"}
        self._count += 1
        report = CallReport(
            id=f"{self._own} {self._count}",
            tool=tool,
            arguments=argument_names(arguments),
            status="started",
            began=clock.stamp(datetime.fromtimestamp(at, UTC)),
            whole=WholeCall(
                title=call_title(tool, arguments),
                arguments=as_kept(arguments),
                frames=f"→ {cut(frame, _FRAME_BYTES)}",
                server=self._server if method == "tools/call" else "",
            ),
        )
        self._open[json.dumps(message["id"])] = _Open(report, at, method)
        if method in _CALLS:
            yield report

    def _answered(self, message: Json, frame: str, at: float) -> Iterator[CallReport]:
        if "method" not in message:
            failed = "error" in message or part(message, "result", "isError") is True
            result = as_kept(message.get("error", message.get("result")))
            yield from self._end(message.get("id"), at, result, f"← {frame}", failed=failed)

    def _end(
        self, request_id: object, at: float, result: str, frame: str, *, failed: bool = True
    ) -> Iterator[CallReport]:
        call = self._open.pop(json.dumps(request_id), None)
        if call and call.report.whole and (call.method in _CALLS or (failed and call.method != _PROBE)):
            whole = call.report.whole.replace(
                result=result, frames=f"{call.report.whole.frames}\n{cut(frame, _FRAME_BYTES)}"
            )
            yield call.report.replace(
                status="failed" if failed else "done", ms=max(0, at - call.began) * 1000, whole=whole
            )


def _messages_in(frame: str) -> list[Json]:
    try:
        parsed = json.loads(frame)
    except (ValueError, RecursionError):
        return []
    return objects_in(parsed if isinstance(parsed, list) else [parsed])


def _remembered(name: str, command: list[str]) -> str:
    """The server's name. It has none if Coalition's home cannot be written, as in an agent's sandbox."""
    with suppress(OSError, CoalitionError, psutil.Error):
        home = Home.find()
        tap = psutil.Process().parent() or psutil.Process()
        server = taps.Tapped(command, str(Path.cwd()), tap.pid, tap.create_time())
        return taps.remember(home, name, server, taken=load_settings(home).tools)
    return ""


def main() -> None:
    setup = json.loads(sys.argv[1])
    sender = Sender(setup["agent"], setup["room"], trust_host=setup["trust_host"])
    frames = Frames(_remembered(setup["server"], setup["command"]))
    while len(header := sys.stdin.buffer.read(HEADER.size)) == HEADER.size:
        direction, at, length = HEADER.unpack(header)
        sender.add(partial(frames.take, direction, at, sys.stdin.buffer.read(length)))
    sender.close(seconds=60)


if __name__ == "__main__":
    main()
