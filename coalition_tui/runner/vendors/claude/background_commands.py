"""Claude Code's commands in the background.

Its adapter reports such a call as completed at once. Only the file that takes the command's output says how it ends.
"""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coalition_tui.protocol import limits

_IN_THE_BACKGROUND = re.compile(
    r"Command [^\n]{0,80}background[^\n]{0,20}ID: (\w+)[^\n]*?written to: (/[^\n]*?/tasks/\1\.output)"
)
_END = re.compile(r"\[(?:exited with code (-?\d+)|killed[^\]\n]*|stopped[^\]\n]*)\]\s*\Z")
_LOOK_SECONDS = 0.25


@dataclass(frozen=True)
class OutputFile:
    """The file that takes a background command's output."""

    path: Path

    @classmethod
    def named_in(cls, result: object) -> "OutputFile | None":
        """None unless the result says that the command goes on in the background."""
        if isinstance(result, str) and (found := _IN_THE_BACKGROUND.match(result)):
            return cls(Path(found[2]))
        return None

    def _last(self, size: int) -> str:
        with suppress(OSError), self.path.open("rb") as opened:
            opened.seek(max(0, self.path.stat().st_size - size))
            return opened.read(size).decode(errors="replace")
        return ""

    def has_ended(self) -> bool:
        return bool(_END.search(self._last(200)))

    async def outcome(self) -> tuple[bool, str]:
        while not (end := _END.search(self._last(200))):
            await asyncio.sleep(_LOOK_SECONDS)
        return end[1] != "0", self._last(limits.WHOLE_PART_BYTES)
