"""The exit status of Gemini CLI's commands.

Over ACP it reports each one as completed. Only its record of the conversation has the status, a moment later.
"""

import asyncio
import json
import re
from contextlib import suppress

from coalition_tui.protocol import limits
from coalition_tui.protocol.parsing.loose_json import as_text, objects_in, part
from coalition_tui.runner.vendors.gemini.settings import gemini_folder

SHELL = "run_shell_command"
_EXIT_CODE = re.compile(r"\nExit Code: (-?\d+)\n(?:.*\n){0,2}Process Group PGID: \d+(?:\n</\w+>)?\s*\Z")
_END_BYTES = 4 * limits.MIB
_LOOKS = 10


def exit_code_in(output: str) -> int:
    """In what the shell tool tells its model."""
    found = _EXIT_CODE.search(output[-400:])
    if found:
        return int(found[1])
    return 0


def _recorded_output(session: str, call: str) -> str | None:
    chats = gemini_folder() / "tmp"
    if not session[:8].isalnum():
        return None
    for record in sorted(chats.glob(f"*/chats/session-*-{session[:8]}.jsonl"), reverse=True):
        with suppress(OSError), record.open("rb") as file:
            file.seek(max(0, record.stat().st_size - _END_BYTES))
            for line in reversed(file.readlines()):
                if call.encode() in line and (output := _output_in(line, call)) is not None:
                    return output
    return None


def _output_in(line: bytes, call: str) -> str | None:
    with suppress(ValueError):
        for recorded in objects_in(part(json.loads(line), "toolCalls")):
            for result in objects_in(recorded.get("result")) if recorded.get("id") == call else ():
                return as_text(part(result, "functionResponse", "response", "output"))
    return None


async def exit_code(session: str, call: str) -> int | None:
    """None if it was not recorded."""
    for _ in range(_LOOKS):
        await asyncio.sleep(0.05)
        output = await asyncio.to_thread(_recorded_output, session, call)
        if output is not None:
            return exit_code_in(output)
    return None
