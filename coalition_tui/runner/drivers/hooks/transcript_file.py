"""Following the file in which a program records its conversation. It tells what the hooks leave out."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from coalition_tui.protocol.parsing.loose_json import Json


class TranscriptFile:
    """A file of JSON lines that is read as it grows."""

    def __init__(self, path: Path, from_its_end: int = 0) -> None:
        """What it holds already is of earlier sessions, and is skipped but for that many bytes."""
        self._path = path
        self._read = 0
        with suppress(OSError):
            self._read = max(0, path.stat().st_size - from_its_end)

    def news(self) -> Iterator[Json]:
        with suppress(OSError):
            if self._path.is_file() and self._path.stat().st_size > self._read:
                yield from self._whole_lines()

    def _whole_lines(self) -> Iterator[Json]:
        with self._path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._read += len(line)
                with suppress(ValueError, RecursionError):
                    if isinstance(recorded := json.loads(line), dict):
                        yield recorded
