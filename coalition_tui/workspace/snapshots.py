"""Snapshots: a checkout's files at one moment, tracked or untracked, but not ignored."""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from coalition_tui.local.home import exclusively, write_atomically
from coalition_tui.workspace.git import Git, GitError, as_input, fields_of, output_of, readable
from coalition_tui.workspace.repository import Repository, key_of
from coalition_tui.workspace.staging import Staging, dirty_paths
from coalition_tui.workspace.store import Store

_UNTRACKED_FIRST = re.compile(rb"(?:\? [^\0]*+\0)*+")


@dataclass(frozen=True)
class Snapshot:
    """A checkout's files, as a tree in its store. Those of submodules are in it like any others."""

    tree: str
    time_ns: int = 0
    submodules: dict[str, str] = field(default_factory=dict)
    """The commit of each repository inside the checkout, by its path."""


class _Listing:
    """The paths that one repository counts as its files. Its last answer is remembered, since it seldom changes."""

    def __init__(self, repository: Repository, prefix: bytes, hidden: Sequence[Path]) -> None:
        self.repository = repository
        self.prefix = prefix
        self.paths: set[bytes] = set()
        self.untracked: set[bytes] = set()
        self._output = b""
        self._tracked_part = b""
        self._tracked: set[bytes] = set()
        inside = [folder for folder in hidden if folder.is_relative_to(repository.top)]
        self._excludes = [f"--exclude=/{folder.relative_to(repository.top)}/" for folder in inside]

    def start(self) -> "subprocess.Popen[bytes]":
        wanted = ["--cached", "--others", "--exclude-standard", *self._excludes]
        return self.repository.git.start("ls-files", "-z", "-t", *wanted)

    def finish(self, process: "subprocess.Popen[bytes]") -> None:
        output = output_of(process)
        if output == self._output:
            return
        self._output = output
        untracked_part = _UNTRACKED_FIRST.match(output)
        assert untracked_part is not None
        tracked_part = output[untracked_part.end() :]
        if tracked_part != self._tracked_part:
            self._tracked_part = tracked_part
            self._tracked = self._paths_in(tracked_part)
        self.untracked = self._paths_in(untracked_part[0])
        self.paths = self._tracked | self.untracked

    def _paths_in(self, output: bytes) -> set[bytes]:
        return {self.prefix + tagged[2:].removesuffix(b"/") for tagged in fields_of(output)}


class Snapshotter:
    """Takes the snapshots of one checkout. An index in the store tells it which files it need not read again."""

    def __init__(self, repository: Repository, store: Store, hidden: Sequence[Path] = ()) -> None:
        """The `hidden` folders are left out, as if they were ignored."""
        self.repository = repository
        self.store = store
        self._index = store.indexes / key_of(repository.top)
        self._hidden = hidden
        self._listings = {b"": _Listing(repository, b"", hidden)}
        # What the index holds, for as long as it has this stamp.
        self._stamp: tuple[int, int] | None = None
        self._held: set[bytes] = set()
        self._tree = ""

    @property
    def git(self) -> Git:
        """The store's, with the checkout as its working tree."""
        split = self.store.git.with_settings({"core.splitIndex": "true"})  # So a small change is a small write.
        in_the_checkout = replace(split, folder=self.repository.top)
        return in_the_checkout.with_variables(GIT_WORK_TREE=self.repository.top, GIT_INDEX_FILE=self._index)

    @contextmanager
    def held_still(self) -> Iterator[Snapshot]:
        """A snapshot, and no other is taken until the block ends."""
        self.store.create()
        with exclusively(self._index.with_suffix(".held")):
            self._index.with_suffix(".lock").unlink(missing_ok=True)  # A killed git leaves it.
            try:
                snapshot = self._take()
            except GitError:  # A file has changed while it was read, or the index is damaged.
                self._index.unlink(missing_ok=True)
                snapshot = self._take()
            yield snapshot

    def take(self) -> Snapshot:
        with self.held_still() as snapshot:
            return snapshot

    def _take(self) -> Snapshot:
        began = time.time_ns()
        own = self._listings[b""]
        with own.start() as lister, self.git.start("diff-files", "-z", "--ignore-submodules=dirty") as comparing:
            own.finish(lister)
            dirty = dirty_paths(output_of(comparing))
        if self._stamp is None or self._stamp != self._index_stamp():
            self._held = set(fields_of(self.git.run("ls-files", "-z")))
            self._tree = ""
        self._stamp = None

        unknown = self._unknown_in(own, dirty)
        inner = self._inner_listings(unknown, dirty)
        for listing in inner:
            unknown |= self._unknown_in(listing, dirty)
        untracked = own.untracked.union(*(listing.untracked for listing in inner))
        unlisted = self._held.difference(own.paths, *(listing.paths for listing in inner))

        staging = Staging.of(self.repository.top, unknown, untracked)
        staging.missing = [path for path in staging.missing if path in self._held]
        staging.dropped = [*self._held.intersection(staging.dropped), *unlisted]
        if staging or not self._tree:
            staging.carry_out(self.git, may_pack=True)
            self._note_private(staging.private)
            self._held.difference_update(staging.missing, staging.dropped)
            self._held.update(staging.copied, staging.uncopied)
            self._tree = self.git.text("write-tree", "--missing-ok")
        self._stamp = self._index_stamp()
        commits = {readable(listing.prefix[:-1]): listing.repository.commit() for listing in inner}
        return Snapshot(self._tree, began, commits)

    def _unknown_in(self, listing: _Listing, dirty: dict[bytes, str]) -> dict[bytes, str]:
        """The paths that must be looked at, each with the id that the index has for it."""
        changed = {path: held_id for path, held_id in dirty.items() if path in listing.paths}
        return dict.fromkeys(listing.paths - self._held, "") | changed

    def _inner_listings(self, paths: Iterable[bytes], dirty: dict[bytes, str]) -> list[_Listing]:
        """Git lists a submodule, or any other repository inside this one, as one path."""
        listings = []
        for path in paths:
            if inner := self._listing_of(path):
                inner.finish(inner.start())
                listings += [inner, *self._inner_listings(self._unknown_in(inner, dirty), dirty)]
        return listings

    def _listing_of(self, path: bytes) -> _Listing | None:
        place = f"{self.repository.top}/{os.fsdecode(path)}"
        if not os.path.lexists(f"{place}/.git"):
            return None
        if path not in self._listings:
            inner = Repository.find(Path(place))
            is_another_repository = inner and inner.top == Path(place) and inner.key != self.repository.key
            if not (inner and is_another_repository):
                return None
            self._listings[path] = _Listing(inner, path + b"/", self._hidden)
        return self._listings[path]

    def private_modes(self) -> dict[bytes, int]:
        """By path, for all that was private when it was seen. Git's trees do not say that."""
        with suppress(FileNotFoundError):
            entries = (entry.split(b" ", 1) for entry in fields_of(self._index.with_suffix(".modes").read_bytes()))
            return {path: int(mode) for mode, path in entries}
        return {}

    def _note_private(self, modes: dict[bytes, int]) -> None:
        if modes:
            entries = (b"%d %s" % (mode, path) for path, mode in (self.private_modes() | modes).items())
            write_atomically(self._index.with_suffix(".modes"), as_input(entries), durable=False)

    def _index_stamp(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = self._index.stat()
            return status.st_ino, status.st_ctime_ns
        return None


def present_trees(store: Store, unused_seconds: float) -> list[str]:
    """The last snapshot of each checkout, whose objects its next will count on. One long unused is forgotten."""
    trees = []
    for lock in store.indexes.glob("*.held"):
        index = lock.with_suffix("")
        with exclusively(lock):
            tree = ""
            if index.exists() and index.stat().st_mtime > time.time() - unused_seconds:
                with suppress(GitError):
                    tree = store.git.with_variables(GIT_INDEX_FILE=index).text("write-tree", "--missing-ok")
            if tree:
                trees.append(tree)
            else:
                index.unlink(missing_ok=True)
    return trees
