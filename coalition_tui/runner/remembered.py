"""The agents that a person has started, kept so that one command brings them back."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.protocol.errors import CoalitionError, describe
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import Shape


class Start(Shape):
    """All that its operator chose for an agent. Nothing of it comes from a room or a repository."""

    id: Id
    room: Id
    kind: str | None = None
    command: list[str] = []
    """Empty for the kind's own."""
    folder: str
    worktree: bool = False
    mode: str | None = None
    anyone: bool = False
    trust_host: bool = False
    timeout: float | None = None
    was_removed: bool = False
    """From its room. It then comes back only when it is started by name."""


class _Saved(Shape):
    place: str = ""
    session: str | None = None
    tokens: int = 0


class Conversation:
    """Which session an agent goes on with. With no file it lasts only as long as the runner."""

    def __init__(self, file: Path | None = None, place: str = "") -> None:
        """A session belongs to one `place`: one program, in one folder and room."""
        self._file = file
        self._saved = _Saved(place=place)
        with suppress(ValidationError):
            earlier = _Saved.model_validate_json((file and read_if_there(file)) or "")
            if earlier.place == place:
                self._saved = earlier

    @property
    def session(self) -> str | None:
        return self._saved.session

    @property
    def tokens(self) -> int:
        return self._saved.tokens

    def remember(self, **fields: Any) -> None:
        changed = self._saved.but(**fields)
        if self._file and changed != self._saved:
            with suppress(OSError):  # A full disk must not end a turn.
                write_atomically(self._file, changed.model_dump_json(), durable=False)
        self._saved = changed


class Remembered:
    """Those of one host, a folder for each."""

    def __init__(self, home: Home, host_name: str) -> None:
        name = host_name if host_name == "local" else hashlib.sha256(host_name.encode()).hexdigest()[:16]
        self._folder = home.data_dir / "team" / name

    def folder_of(self, agent: str) -> Path:
        return self._folder / agent

    def log_of(self, agent: str) -> Path:
        return self.folder_of(agent) / "runner.log"

    def find(self, agent: str) -> Start | None:
        file = self.folder_of(agent) / "start.json"
        text = read_if_there(file)
        try:
            return None if text is None else Start.model_validate_json(text)
        except ValidationError as error:
            problem = f"{file}: {describe(error.errors())} To drop it: coalition end {agent} --forget"
            raise CoalitionError("bad_file", problem) from None

    def ids(self) -> list[str]:
        return sorted(file.parent.name for file in self._folder.glob("*/start.json"))

    def team(self) -> list[Start]:
        """Those that come back together."""
        return [start for agent in self.ids() if (start := self.find(agent)) and not start.was_removed]

    def keep(self, start: Start) -> None:
        write_atomically(self.folder_of(start.id) / "start.json", start.model_dump_json(indent=2))

    def forget(self, agent: str) -> None:
        """Its worktree is elsewhere, and stays."""
        shutil.rmtree(self.folder_of(agent), ignore_errors=True)
