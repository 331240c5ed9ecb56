"""Running the user's own command for a new entry in Needs you."""

import asyncio
import os
import subprocess
from contextlib import suppress

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import one_line

_SECONDS = 30


async def run_notify_command(command: list[str], entries: list[NeedsYou]) -> None:
    """Once for each entry, which it gets as JSON on standard input and never among its arguments."""
    for entry in entries:
        try:
            await _run(command, entry)
        except OSError as error:
            raise CoalitionError("no_command", f"notify: {command[0]} cannot be run: {error.strerror}.") from None
        except TimeoutError:
            raise CoalitionError("no_command", f"notify: {command[0]} took over {_SECONDS} s, and was ended.") from None


async def _run(command: list[str], entry: NeedsYou) -> None:
    process = await asyncio.create_subprocess_exec(
        os.path.expanduser(command[0]),  # noqa: PTH111
        *command[1:],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        _, complaint = await asyncio.wait_for(process.communicate(entry.model_dump_json().encode() + b"\n"), _SECONDS)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        words = one_line(complaint.decode(errors="replace"), 200)
        raise CoalitionError("no_command", f"notify: {command[0]} exited with status {process.returncode}. {words}")
