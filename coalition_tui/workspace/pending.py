"""What a commit of all of a checkout's work would hold, found without a trace in its repository.

Unlike a snapshot, this has line ends as git would store them, so it can be compared and merged with commits.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coalition_tui.workspace.git import Git, as_input, fields_of
from coalition_tui.workspace.repository import Repository
from coalition_tui.workspace.staging import SUBMODULE_MODE, Staging, dirty_paths
from coalition_tui.workspace.store import Store

_DIRTY = ["diff-files", "-z", "--ignore-submodules=dirty"]
_FAR_FUTURE = 2**31 - 1


def scratch_git(repository: Repository, store: Store) -> Git:
    """The repository's git, but it writes objects into the store, and runs no filter or merge driver."""
    named = repository.git.text("config", "--name-only", "--get-regexp", r"^(filter|merge)\..+\.", allowed=(0, 1))
    harmless = {"core.safecrlf": "false", "merge.renormalize": "false"}
    for setting in named.splitlines():
        driver = setting.rpartition(".")[0]
        if driver.startswith("filter."):
            harmless |= {f"{driver}.{name}": "" for name in ("clean", "smudge", "process")}
            harmless[f"{driver}.required"] = "false"
        else:
            harmless[f"{driver}.driver"] = "git merge-file %A %O %B"
    own_objects = str(repository.common_dir / "objects").replace("\\", "\\\\").replace('"', '\\"')
    return repository.git.with_settings(harmless).with_variables(
        GIT_OBJECT_DIRECTORY=store.scratch_objects, GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{own_objects}"'
    )


@contextmanager
def index_copy(repository: Repository, git: Git) -> Iterator[Git]:
    """That git, with a copy of the checkout's index in place of the real one."""
    with tempfile.TemporaryDirectory(prefix="coalition-") as folder:
        index = Path(folder, "index")
        with suppress(FileNotFoundError):
            shutil.copy2(repository.git_dir / "index", index)
        yield git.with_variables(GIT_INDEX_FILE=index)


def pending_tree(repository: Repository, scratch: Git, left_out: Collection[bytes] = ()) -> str:
    """`scratch` is its `scratch_git`. The files `left_out` do not count unless they are tracked."""
    with index_copy(repository, scratch) as git:
        dirty = dirty_paths(git.run(*_DIRTY))
        for path in _only_seeming_dirty(git, dirty):
            del dirty[path]
        others = fields_of(git.run("ls-files", "-z", "--others", "--exclude-standard"))
        untracked = {path.removesuffix(b"/") for path in others if path not in left_out}

        id_length = len(git.text("hash-object", "--stdin"))
        staging = Staging.of(repository.top, dict.fromkeys(untracked, "") | dirty, untracked, id_length)
        inner = {path for path in staging.dropped if _inner_repository(repository, path)}
        staging.dropped = [path for path in staging.dropped if path not in inner]
        staging.copied += inner
        staging.carry_out(git, may_pack=False)
        return git.text("write-tree", "--missing-ok")


def _only_seeming_dirty(git: Git, dirty: Collection[bytes]) -> set[bytes]:
    """Git reads a file again that is as new as the index. Without its filter, such as LFS, that would differ."""
    has_filters = any(name.startswith("filter.") for name in git.settings)
    if not (has_filters and dirty):
        return set()
    fields = fields_of(git.run("check-attr", "-z", "--stdin", "filter", given=as_input(dirty)))
    filtered = {path for path, name in zip(fields[::3], fields[2::3], strict=True) if name != b"unspecified"}
    index = Path(git.variables["GIT_INDEX_FILE"])
    written = index.stat().st_mtime_ns
    os.utime(index, (_FAR_FUTURE, _FAR_FUTURE))
    unchanged = filtered - dirty_paths(git.run(*_DIRTY)).keys()
    os.utime(index, ns=(written, written))
    return unchanged


def _inner_repository(repository: Repository, path: bytes) -> Repository | None:
    """One with a commit, at this path."""
    place = repository.top / os.fsdecode(path)
    inner = (place / ".git").exists() and Repository.find(place)
    if inner and inner.top == place and inner.commit():
        return inner
    return None


def submodules_of(repository: Repository) -> dict[bytes, str]:
    """The commit that its index names for each, by path."""
    if not (repository.top / ".gitmodules").exists():
        return {}
    commits = {}
    for entry in fields_of(repository.git.run("ls-files", "-z", "--stage")):
        if entry.startswith(SUBMODULE_MODE.encode()):
            about, path = entry.split(b"\t", 1)
            commits[path] = about.split()[1].decode()
    return commits


def dirty_submodules(repository: Repository, store: Store) -> list[bytes]:
    """Those with work that is not committed in them, and so is in no commit of the repository either."""
    dirty = []
    for path in submodules_of(repository):
        if inner := _inner_repository(repository, path):
            has_work = pending_tree(inner, scratch_git(inner, store)) != inner.git.text("rev-parse", "HEAD^{tree}")
            if has_work or dirty_submodules(inner, store):
                dirty.append(path)
    return dirty
