"""Bringing an index of Coalition's own up to date with files on disk. A huge file is listed, and not copied."""

import os
import stat
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from coalition_tui.protocol import limits
from coalition_tui.workspace.git import Git, as_input, fields_of

LARGEST_FILE = 16 * limits.MIB
MOST_UNTRACKED_BYTES = 256 * limits.MIB
"""How much of files that git does not track is copied in one go. The smallest come first."""
SUBMODULE_MODE = "160000"

_UNCOPIED = "f" * 8
_FILES_FOR_A_PACK = 100
_FILES_IN_A_PACK = 4000  # Git's time for one grows with the square of this.


def _stand_in(status: os.stat_result, id_length: int) -> str:
    """An uncopied file is entered as a submodule, whose id needs no object. This id holds its size and its time."""
    return f"{_UNCOPIED}{status.st_size:016x}{status.st_mtime_ns % 2**64:016x}".ljust(id_length, "0")


def size_of_uncopied(mode: str, object_id: str) -> int | None:
    """None for any other entry."""
    if mode == SUBMODULE_MODE and object_id.startswith(_UNCOPIED):
        return int(object_id[8:24], 16)
    return None


def dirty_paths(output: bytes) -> dict[bytes, str]:
    """From `diff-files -z`: each path, with the id that the index has for it."""
    fields = fields_of(output)
    return {path: about.split()[2].decode() for about, path in zip(fields[::2], fields[1::2], strict=True)}


@dataclass
class Staging:
    """What is to be done about each of some paths."""

    copied: list[bytes] = field(default_factory=list)
    uncopied: dict[bytes, str] = field(default_factory=dict)
    missing: list[bytes] = field(default_factory=list)
    dropped: list[bytes] = field(default_factory=list)
    """Something is there, but no file that counts."""
    private: dict[bytes, int] = field(default_factory=dict)
    """The permissions of the files and folders that fewer people may read than the checkout's top."""

    @classmethod
    def of(cls, top: Path, paths: Mapping[bytes, str], untracked: Container[bytes], id_length: int = 40) -> "Staging":
        """`paths` gives the id that the index has for each, if any."""
        staging = cls()
        root = os.fsencode(top) + b"/"

        @cache
        def is_behind_a_link(folder: bytes) -> bool:
            return bool(folder) and (os.path.islink(root + folder) or is_behind_a_link(folder.rpartition(b"/")[0]))  # noqa: PTH114

        files = {}
        for path in paths:
            status = _status_of(root + path)
            if status is None:
                staging.missing.append(path)
            elif is_behind_a_link(path.rpartition(b"/")[0]) or not _is_a_file(status):
                staging.dropped.append(path)
            elif _stand_in(status, id_length) != paths[path]:
                files[path] = status

        staging.private = _private_among(root, files)
        space = MOST_UNTRACKED_BYTES
        for path, status in sorted(files.items(), key=lambda pair: pair[1].st_size):
            if path in untracked:
                space -= status.st_size
            fits = status.st_size <= LARGEST_FILE and (space >= 0 or path not in untracked)
            if fits and (stat.S_ISLNK(status.st_mode) or os.access(root + path, os.R_OK)):
                staging.copied.append(path)
            else:
                staging.uncopied[path] = _stand_in(status, id_length)
        return staging

    def __bool__(self) -> bool:
        return bool(self.copied or self.uncopied or self.missing or self.dropped)

    def carry_out(self, git: Git, *, may_pack: bool) -> None:
        """`may_pack` is for files that need no conversion. Thousands are written much faster as packs."""
        if self.dropped:
            git.run("update-index", "--force-remove", "-z", "--stdin", given=as_input(self.dropped))
        if self.uncopied:
            entries = (f"{SUBMODULE_MODE} {stand_in}\t".encode() + path for path, stand_in in self.uncopied.items())
            git.run("update-index", "-z", "--index-info", given=as_input(entries))
        if may_pack and len(self.copied) >= _FILES_FOR_A_PACK:
            git = git.with_settings({"core.bigFileThreshold": "1"})
        paths = [*self.missing, *sorted(self.copied)]
        for start in range(0, len(paths), _FILES_IN_A_PACK):
            some = as_input(paths[start : start + _FILES_IN_A_PACK])
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=some)


def _private_among(root: bytes, files: Mapping[bytes, os.stat_result]) -> dict[bytes, int]:
    if not files:
        return {}
    statuses: dict[bytes, os.stat_result | None] = dict(files)
    for path in files:
        while (path := path.rpartition(b"/")[0]) and path not in statuses:
            statuses[path] = _status_of(root + path)
    readers = os.lstat(root).st_mode & (stat.S_IRGRP | stat.S_IROTH)
    return {path: status.st_mode for path, status in statuses.items() if status and readers & ~status.st_mode}


def _status_of(path: bytes) -> os.stat_result | None:
    with suppress(OSError):
        return os.lstat(path)
    return None


def _is_a_file(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
