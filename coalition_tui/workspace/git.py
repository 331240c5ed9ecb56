"""Running the `git` program."""

import os
import subprocess
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line

NO_HOOKS = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}
# Inside a hook or a rebase these are set, and would lead git to another repository than the folder's.
_LEAD_ELSEWHERE = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
)


class GitError(CoalitionError):
    """A git command that has failed, in git's own words."""

    def __init__(self, said: bytes) -> None:
        self.said = said.decode(errors="replace").strip()
        super().__init__("conflict", f"git: {one_line(self.said, 600)}")


@dataclass(frozen=True)
class Git:
    """The `git` program in one folder. With no settings it runs as its user's own would."""

    folder: Path
    settings: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def watching(cls, folder: Path) -> "Git":
        """One that runs no hook, takes no lock and fetches nothing."""
        settings = NO_HOOKS | {"core.splitIndex": "false", "core.quotePath": "false"}
        return cls(folder, settings, {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none"})

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        return replace(self, settings={**self.settings, **settings})

    def with_variables(self, **variables: str | Path) -> "Git":
        return replace(self, variables={**self.variables, **{name: str(value) for name, value in variables.items()}})

    def environment(self) -> dict[str, str]:
        environment = without_git_variables(os.environ) | {"GIT_TERMINAL_PROMPT": "0", **self.variables}
        count = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for number, (name, value) in enumerate(self.settings.items(), count):
            environment[f"GIT_CONFIG_KEY_{number}"] = name
            environment[f"GIT_CONFIG_VALUE_{number}"] = value
        environment["GIT_CONFIG_COUNT"] = str(count + len(self.settings))
        return environment

    def start(self, *arguments: str | Path) -> "subprocess.Popen[bytes]":
        """For commands that run side by side. `output_of` waits for one."""
        pipes = subprocess.PIPE
        command = ["git", "-C", self.folder, *arguments]
        try:
            return subprocess.Popen(command, stdin=pipes, stdout=pipes, stderr=pipes, env=self.environment())
        except OSError as error:
            raise CoalitionError("no_command", f"git cannot be run: {error.strerror}.") from None

    def run(self, *arguments: str | Path, given: bytes = b"", allowed: Collection[int] = (0,)) -> bytes:
        """What it printed. It raises unless its exit status is one of `allowed`."""
        return output_of(self.start(*arguments), given, allowed)

    def text(self, *arguments: str | Path, given: bytes = b"", allowed: Collection[int] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, given=given, allowed=allowed)).removesuffix("\n")

    def succeeds(self, *arguments: str | Path) -> bool:
        try:
            self.run(*arguments)
        except GitError:
            return False
        return True


def output_of(process: "subprocess.Popen[bytes]", given: bytes = b"", allowed: Collection[int] = (0,)) -> bytes:
    printed, complained = process.communicate(given)
    if process.returncode not in allowed:
        raise GitError(complained or printed)
    return printed


def without_git_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _LEAD_ELSEWHERE}


def fields_of(output: bytes) -> list[bytes]:
    """Of a command that was given `-z`."""
    return output.split(b"\0")[:-1]


def as_input(fields: Iterable[bytes]) -> bytes:
    """For a command that is given `-z`."""
    return b"".join(field + b"\0" for field in fields)


def readable(path: bytes) -> str:
    """A file's name may be any bytes."""
    return path.decode(errors="backslashreplace")
