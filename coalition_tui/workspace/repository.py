"""A checkout of a git repository, and what can be read of it without changing anything."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.workspace.git import Git


@dataclass(frozen=True)
class Repository:
    """One checkout: the main one, or a worktree."""

    top: Path
    git_dir: Path
    common_dir: Path
    """The same for all checkouts of one repository."""

    @classmethod
    def at(cls, folder: Path) -> "Repository":
        """The one that the folder lies in. It raises if there is none."""
        wanted = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"]
        places = Git.watching(folder).text("rev-parse", *wanted).split("\n")
        if len(places) != 3:
            raise CoalitionError("no_command", "Coalition needs git 2.38 or newer.")
        return cls(*map(Path, places))

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        with suppress(CoalitionError):
            return cls.at(folder)
        return None

    @property
    def git(self) -> Git:
        return Git.watching(self.top)

    @property
    def main_checkout(self) -> Path:
        if self.common_dir.name == ".git":
            return self.common_dir.parent
        return self.top

    @property
    def key(self) -> str:
        """A file name that stands for the repository."""
        return key_of(self.common_dir)

    @property
    def hooks_of_the_person(self) -> Path:
        """Those of the main checkout. A worktree may lack them, or have a copy that an agent has changed."""
        return Path(Git(self.main_checkout).text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))

    def branch(self) -> str:
        """Empty if it is on none."""
        return branch_in(self.top)

    def commit(self, name: str = "HEAD") -> str:
        """Empty if there is no such commit."""
        wanted = f"{name}^{{commit}}"
        return self.git.text("rev-parse", "--quiet", "--verify", "--end-of-options", wanted, allowed=(0, 1))

    def ahead_and_behind(self, commit: str, other: str) -> tuple[int, int]:
        """How many commits each has that the other lacks."""
        ahead, behind = self.git.text("rev-list", "--left-right", "--count", f"{commit}...{other}").split()
        return int(ahead), int(behind)

    def refs(self, *patterns: str) -> list[str]:
        return self.git.text("for-each-ref", "--format=%(refname)", *patterns).splitlines()

    def ignores(self, folder: Path) -> bool:
        return folder.resolve() != self.top and self.git.succeeds("check-ignore", "--quiet", f"{folder.resolve()}/")


def branch_in(folder: Path) -> str:
    return short_name(Git.watching(folder).text("symbolic-ref", "--quiet", "HEAD", allowed=(0, 1)))


def key_of(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


def short_name(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")


def top_of(folder: Path) -> Path:
    """The top of the folder's checkout. Outside git, the folder itself."""
    if repository := Repository.find(folder):
        return repository.top
    return folder


def main_checkout(folder: Path) -> Path:
    """As `top_of`, but for a worktree the checkout that it was made from."""
    if repository := Repository.find(folder):
        return repository.main_checkout
    return folder
