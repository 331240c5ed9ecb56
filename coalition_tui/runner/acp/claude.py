"""Claude Code's commands in the background.

Its adapter reports such a call as completed at once. Only the file that takes the command's output says how it ends.
"""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from coalition_tui.protocol import limits

_IN_THE_BACKGROUND = re.compile(
    r"Command [^\n]{0,80}background[^\n]{0,20}ID: (\w+)[^\n]*?written to: (/[^\n]*?/tasks/\1\.output)"
)
_END = re.compile(r"\[(?:exited with code (-?\d+)|killed[^\]\n]*|stopped[^\]\n]*)\]\s*\Z")
_LOOK_SECONDS = 0.25


def output_file_in(result: object) -> Path | None:
    """None unless the result says that the command goes on in the background."""
    found = _IN_THE_BACKGROUND.match(result) if isinstance(result, str) else None
    return Path(found[2]) if found else None


def _end_of(file: Path, size: int) -> str:
    with suppress(OSError), file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - size))
        return opened.read(size).decode(errors="replace")
    return ""


def has_ended(file: Path) -> bool:
    return bool(_END.search(_end_of(file, 200)))


async def outcome(file: Path) -> tuple[bool, str]:
    """Once the command has ended: whether it failed, and its output."""
    while not (end := _END.search(_end_of(file, 200))):
        await asyncio.sleep(_LOOK_SECONDS)
    return end[1] != "0", _end_of(file, limits.WHOLE_PART_BYTES)
