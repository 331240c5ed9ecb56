"""Making and removing worktrees, and the branch that each began from."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from coalition_tui.local.home import read_if_there
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.workspace.git import NO_HOOKS, Git
from coalition_tui.workspace.repository import Repository, short_name

# This lies in git's own folder for the worktree, and goes with it.
_BASE_FILE = "coalition-base"


@dataclass(frozen=True)
class Base:
    """The branch that a worktree began from, and that its work lands on."""

    ref: str
    """Empty if it began from a commit that was on no branch."""
    first_commit: str

    @classmethod
    def named(cls, repository: Repository, branch: str | None) -> "Base":
        """With no `branch`, what the checkout is on."""
        if branch is None:
            commit = repository.commit()
            if not commit:
                raise CoalitionError("conflict", f"{repository.top} has no commit yet, and a worktree needs one.")
            current = repository.branch()
            return cls(current and f"refs/heads/{current}", commit)
        refs = {short_name(ref): ref for ref in repository.refs("refs/remotes") + repository.refs("refs/heads")}
        if branch not in refs:
            hint = did_you_mean(branch, refs)
            raise CoalitionError("not_found", f"{repository.top} has no branch {quoted(branch)}.{hint}")
        return cls(refs[branch], repository.commit(refs[branch]))

    @classmethod
    def of(cls, worktree: Repository) -> "Base | None":
        """None for a checkout that Coalition has not made."""
        saved = read_if_there(worktree.git_dir / _BASE_FILE)
        if not saved:
            return None
        commit, _, ref = saved.strip().partition(" ")
        return cls(ref, commit)

    @property
    def name(self) -> str:
        return short_name(self.ref) or self.first_commit[:10]

    def tip(self, repository: Repository) -> str:
        """If the branch is gone, the commit that the worktree began from."""
        return (self.ref and repository.commit(self.ref)) or self.first_commit

    def give_to(self, worktree: Repository) -> None:
        (worktree.git_dir / _BASE_FILE).write_text(f"{self.first_commit} {self.ref}\n")


def place_of(repository: Repository, name: str) -> Path:
    """Beside the repository, where its user finds it and no search of the project does."""
    return repository.top.with_name(f"{repository.top.name}.worktrees") / name


def worktree_at(repository: Repository, place: Path) -> Repository | None:
    """None if nothing is there. It raises if something else is."""
    if not place.exists() or (place.is_dir() and not any(place.iterdir())):
        return None
    found = Repository.find(place)
    if found and found.top == place.resolve() and found.common_dir == repository.common_dir:
        return found
    raise CoalitionError("conflict", f"{place} is in the way: it is no worktree of {repository.top}. Move it.")


def checkouts_by_branch(repository: Repository) -> dict[str, Path]:
    """By the full name of the branch that each is on."""
    checkouts = {}
    folder = repository.top
    for line in repository.git.text("worktree", "list", "--porcelain", "-z").split("\0"):
        name, _, value = line.partition(" ")
        if name == "worktree":
            folder = Path(value)
        elif name == "branch":
            checkouts[value] = folder
    return checkouts


def free_branch(repository: Repository, name: str) -> str:
    """A name for a new branch. Git cannot have both `coalition` and `coalition/NAME`."""
    branches = [short_name(ref) for ref in repository.refs("refs/heads")]
    stem = f"coalition-{name}" if "coalition" in branches else f"coalition/{name}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(one for one in names if not any(f"{branch}/".startswith(f"{one}/") for branch in branches))


def drop_remains(repository: Repository, place: Path, branch: str, base: Base) -> None:
    """Of a worktree whose folder is gone: git's note of it, and its branch if the base has all of that."""
    git = Git(repository.top, NO_HOOKS)
    git.succeeds("worktree", "remove", place)
    if git.succeeds("merge-base", "--is-ancestor", f"refs/heads/{branch}", base.first_commit):
        is_the_base = base.ref == f"refs/heads/{branch}"
        if not is_the_base:
            git.succeeds("branch", "--delete", "--force", branch)


def add_worktree(repository: Repository, place: Path, commit: str, branch: str | None) -> Repository:
    """With no `branch` it is on none."""
    where = ["--no-track", "-b", branch] if branch else ["--detach"]
    Git(repository.top, NO_HOOKS).run("worktree", "add", "--quiet", *where, place, commit)
    return Repository.at(place)


def remove_worktree(repository: Repository, place: Path, branch: str | None) -> None:
    """With all that is in it, and however far it was made."""
    git = Git(repository.common_dir, NO_HOOKS)
    if not git.succeeds("worktree", "remove", "--force", "--force", place):
        _remove_folder(place)
        git.succeeds("worktree", "remove", "--force", "--force", place)
    if branch:
        git.succeeds("branch", "--delete", "--force", branch)
    with suppress(OSError):
        place.parent.rmdir()


def _remove_folder(folder: Path) -> None:
    """Some package managers make their folders read-only."""
    for inner in folder.rglob("*/"):
        with suppress(OSError):
            if not inner.is_symlink():
                inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
