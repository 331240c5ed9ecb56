"""Codex's record of a conversation. A command that its sandbox has refused is told nowhere else."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.loose_json import Json, as_text, part
from coalition_tui.runner.drivers.hooks.transcript_file import TranscriptFile
from coalition_tui.runner.vendors.codex.settings import codex_config

_FAILED = re.compile(r"(?:.*\n){0,3}?Process exited with code ([1-9]\d*)\n(?:.*\n)??Output:\n")
_FIRST_LOOK_BYTES = 4 * limits.MIB


class FailedCommand(NamedTuple):
    """A command with an exit status other than 0."""

    call: str
    exit_code: int
    output: str
    command: str = ""


def failure_in(recorded: Json) -> FailedCommand | None:
    payload = recorded.get("payload")
    output = as_text(part(payload, "output"))
    if part(payload, "type") == "function_call_output" and (found := _FAILED.match(output)):
        return FailedCommand(as_text(part(payload, "call_id")), int(found[1]), output[found.end() :])
    return None


class Records:
    """Reads each conversation's record as it grows."""

    def __init__(self) -> None:
        self._files: dict[str, TranscriptFile] = {}

    def failed_commands(self, session: str, since: str) -> Iterator[FailedCommand]:
        commands = {}
        for recorded in self._news(session):
            payload = recorded.get("payload")
            is_new = as_text(recorded.get("timestamp")) >= since
            if is_new and part(payload, "name") == "exec_command":
                with suppress(ValueError):
                    arguments = json.loads(as_text(part(payload, "arguments")))
                    commands[part(payload, "call_id")] = as_text(part(arguments, "cmd"))
            elif (failure := failure_in(recorded)) and failure.call in commands:
                yield failure._replace(command=commands[failure.call])

    def _news(self, session: str) -> Iterator[Json]:
        if session not in self._files and session.replace("-", "").isalnum():
            for path in codex_config().parent.glob(f"sessions/*/*/*/rollout-*{session}.jsonl"):
                self._files[session] = TranscriptFile(path, from_its_end=_FIRST_LOOK_BYTES)
        if session in self._files:
            yield from self._files[session].news()
