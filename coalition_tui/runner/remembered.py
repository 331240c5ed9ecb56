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
    """For a fork, the agent whose worktree it shares."""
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
    def chosen(self) -> dict[str, str]:
        """All its options, with the mode."""
        if self.mode:
            return self.options | {"mode": self.mode}
        return self.options

    def with_chosen(self, chosen: dict[str, str]) -> "Start":
        others = {name: value for name, value in chosen.items() if name != "mode"}
        return self.replace(mode=chosen.get("mode"), options=others)


class Remembered:
    """Those of one host, a folder for each."""

    def __init__(self, home: Home, host_name: str) -> None:
        if host_name == "local":
            name = host_name
        else:
            name = hashlib.sha256(host_name.encode()).hexdigest()[:16]
        self._folder = home.team / name

    def folder_of(self, agent: str) -> Path:
        return self._folder / agent

    def log_of(self, agent: str) -> Path:
        return self.folder_of(agent) / "runner.log"

    def find(self, agent: str) -> Start | None:
        file = self.folder_of(agent) / "start.json"
        text = read_if_there(file)
        try:
            if text is None:
                return None
            return Start.model_validate_json(text)
        except ValidationError as error:
            problem = f"{file}: {describe(error.errors())} To drop it: coalition end {agent} --forget"
            raise CoalitionError("bad_file", problem) from None

    def ids(self) -> list[str]:
        return sorted(file.parent.name for file in self._folder.glob("*/start.json"))

    def team(self) -> list[Start]:
        """Those that come back together."""
        return [start for agent in self.ids() if (start := self.find(agent)) and not start.was_removed]

    def keep(self, start: Start) -> None:
        lasting = start.model_dump_json(indent=2, exclude={"fresh", "forked", "sign_in"})
        write_atomically(self.folder_of(start.id) / "start.json", lasting)

    def keep_chosen(self, agent: str, chosen: dict[str, str]) -> None:
        if start := self.find(agent):
            self.keep(start.with_chosen(chosen))

    def change(self, agent: str, **fields: Any) -> None:
        if start := self.find(agent):
            self.keep(start.replace(**fields))

    def forget(self, agent: str) -> None:
        """Its worktree is elsewhere, and stays."""
        shutil.rmtree(self.folder_of(agent), ignore_errors=True)
