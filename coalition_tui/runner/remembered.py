"""The agents that a person has started, kept so that one command brings them back."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.protocol.errors import CoalitionError, describe
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import Shape
from coalition_tui.review.projects import Projects

_FILE = "start.json"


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
    options: dict[str, str] = {}
    """Likewise its model and its other options."""
    worktree_of: Id | None = None
    """The name of its worktree, where that is not its id. A fork shares that of its source."""
    base: str | None = None
    """For one start only: the branch that its worktree is to begin from."""
    anyone: bool = False
    trust_host: bool = False
    timeout: float | None = None
    fresh: bool = False
    """For one start only: begin a new conversation."""
    forked: str | None = None
    """For one start only: go on with this conversation."""
    sign_in: str | None = None
    """For one start only: sign in by this method first."""
    was_removed: bool = False
    """From its room. It then comes back only when it is started by name."""

    @property
    def worktree_name(self) -> str:
        return self.worktree_of or self.id

    @property
    def chosen(self) -> dict[str, str]:
        """All its options, with the mode."""
        if self.mode:
            return self.options | {"mode": self.mode}
        return self.options

    def with_chosen(self, chosen: dict[str, str]) -> "Start":
        others = {name: value for name, value in chosen.items() if name != "mode"}
        return self.replace(mode=chosen.get("mode"), options=others)


class Remembered:
    """Those of one host, a folder for each: `ID`, or in a project's room `ID@ROOM`."""

    def __init__(self, home: Home, host_name: str) -> None:
        if host_name == "local":
            name = host_name
        else:
            name = hashlib.sha256(host_name.encode()).hexdigest()[:16]
        self._folder = home.team / name
        self._projects = Projects(home, host_name)

    def folder_of(self, agent: str, room: str) -> Path:
        usual = self._folder / agent
        of_the_room = self._folder / f"{agent}@{room}"
        earlier = _read(usual)
        if earlier and earlier.room == room:
            return usual
        is_taken = earlier is not None and self._projects.in_room(earlier.room)
        if is_taken or (of_the_room / _FILE).exists() or self._projects.in_room(room):
            return of_the_room
        return usual

    def log_of(self, start: Start) -> Path:
        return self.folder_of(start.id, start.room) / "runner.log"

    def _folders(self, agent: str | None = None) -> list[Path]:
        folders = sorted(file.parent for file in self._folder.glob(f"*/{_FILE}"))
        return [folder for folder in folders if agent in (None, folder.name.partition("@")[0])]

    def all(self, agent: str | None = None) -> list[Start]:
        return [start for folder in self._folders(agent) if (start := _read(folder))]

    def find(self, agent: str, room: str) -> Start | None:
        return next((start for start in self.all(agent) if start.room == room), None)

    def ids(self) -> list[str]:
        return sorted({folder.name.partition("@")[0] for folder in self._folders()})

    def team(self) -> list[Start]:
        """Those that come back together."""
        return [start for start in self.all() if not start.was_removed]

    def keep(self, start: Start) -> None:
        lasting = start.model_dump_json(indent=2, exclude={"base", "fresh", "forked", "sign_in"})
        write_atomically(self.folder_of(start.id, start.room) / _FILE, lasting)

    def keep_chosen(self, agent: str, room: str, chosen: dict[str, str]) -> None:
        if start := self.find(agent, room):
            self.keep(start.with_chosen(chosen))

    def change(self, agent: str, room: str, **fields: Any) -> None:
        if start := self.find(agent, room):
            self.keep(start.replace(**fields))

    def rooms_of(self, agent: str) -> dict[str, Path]:
        """The folder for each. One that cannot be read may have an empty name."""
        rooms = {}
        for folder in self._folders(agent):
            try:
                start = _read(folder)
            except CoalitionError:
                start = None
            rooms[start.room if start else folder.name.partition("@")[2]] = folder
        return rooms

    def forget(self, agent: str, room: str) -> None:
        """Its worktree is elsewhere, and stays."""
        if folder := self.rooms_of(agent).get(room):
            shutil.rmtree(folder, ignore_errors=True)


def _read(folder: Path) -> Start | None:
    file = folder / _FILE
    text = read_if_there(file)
    if text is None:
        return None
    try:
        return Start.model_validate_json(text)
    except ValidationError as error:
        agent = folder.name.partition("@")[0]
        problem = f"{file}: {describe(error.errors())} To drop it: coalition end {agent} --forget"
        raise CoalitionError("bad_file", problem) from None
