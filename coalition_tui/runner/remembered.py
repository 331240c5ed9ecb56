"""The agents that a person has started, kept so that one command brings them back."""

import hashlib
import shutil
from collections.abc import Callable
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
    """As it was given, or has been changed since. None leaves it to the user's own settings."""
    anyone: bool = False
    trust_host: bool = False
    timeout: float | None = None
    fresh: bool = False
    """For one start only: begin a new conversation."""
    was_removed: bool = False
    """From its room. It then comes back only when it is started by name."""


class _Session(Shape):
    """A conversation. It belongs to one `place`: one program, in one folder and room."""

    place: str = ""
    session: str | None = None
    tokens: int = 0


class _Saved(_Session):
    """What `conversation.json` holds: the latest conversation, and the earlier ones, which are never dropped."""

    elsewhere: list[_Session] = []
    given_up: list[_Session] = []


def _read_saved(file: Path | None) -> _Saved:
    with suppress(ValidationError):
        return _Saved.model_validate_json((file and read_if_there(file)) or "")
    return _Saved()


class Conversation:
    """Which session an agent goes on with, and in which mode. With no file that lasts only as long as the runner."""

    def __init__(
        self,
        mode: str | None = None,
        *,
        file: Path | None = None,
        place: str = "",
        keep_mode: Callable[[str], None] = lambda mode: None,
        way_to_a_new_one: str = "end its runner and start that again",
    ) -> None:
        self.mode = mode
        self.way_to_a_new_one = way_to_a_new_one
        self._file = file
        self._keep_mode = keep_mode
        saved = _read_saved(file)
        by_place = {one.place: _Session(**dict(one)) for one in (*saved.elsewhere, saved) if one.session}
        here = by_place.pop(place, _Session(place=place))
        self._saved = saved.but(**dict(here), elsewhere=list(by_place.values()))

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
                write_atomically(self._file, changed.model_dump_json(), durable=changed.session != self.session)
        self._saved = changed

    def remember_mode(self, mode: str) -> None:
        self.mode = mode
        with suppress(OSError):
            self._keep_mode(mode)

    def give_up(self) -> None:
        """Begin a new one at the next start. The old one's id stays in the file."""
        if self.session:
            self.remember(session=None, given_up=[*self._saved.given_up, _Session(**dict(self._saved))])


class Remembered:
    """Those of one host, a folder for each."""

    def __init__(self, home: Home, host_name: str) -> None:
        name = host_name if host_name == "local" else hashlib.sha256(host_name.encode()).hexdigest()[:16]
        self._folder = home.team / name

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
        write_atomically(self.folder_of(start.id) / "start.json", start.model_dump_json(indent=2, exclude={"fresh"}))

    def change(self, agent: str, **fields: Any) -> None:
        if start := self.find(agent):
            self.keep(start.but(**fields))

    def forget(self, agent: str) -> None:
        """Its worktree is elsewhere, and stays."""
        shutil.rmtree(self.folder_of(agent), ignore_errors=True)
