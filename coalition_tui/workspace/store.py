"""Where one repository's snapshots are kept: a bare repository of Coalition's own.

It shares no object with the person's repository, so their `git gc` cannot harm it. It reads none of their settings
either, so it runs none of their programs and keeps each file byte for byte.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from coalition_tui.local.home import private_folder, write_atomically
from coalition_tui.workspace.git import Git

_AS_IT_IS = "* -text !eol !filter -ident !working-tree-encoding !diff !merge !conflict-marker-size\n"
_SETTINGS = {
    "core.protectNTFS": "false",
    "core.symlinks": "true",
    "core.fileMode": "true",
    "core.looseCompression": "1",
    "pack.compression": "1",
    "merge.directoryRenames": "false",
    "index.version": "4",
}
_SCRATCH_SECONDS = 24 * 3600
_MOST_LOOSE_OBJECTS = 2000
_MOST_PACKS = 40
_SLOW_SECONDS = 0.1
_IN_USE = "10.minutes.ago"
"""A newer object may belong to a snapshot that is just being taken."""


class Store:
    """The objects of one repository's snapshots."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        no_settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}
        self.git = Git.watching(folder).with_settings(_SETTINGS).with_variables(GIT_DIR=folder, **no_settings)

    @property
    def indexes(self) -> Path:
        """One for each checkout."""
        return self.folder / "indexes"

    @property
    def scratch_objects(self) -> Path:
        """For objects that git would otherwise write into the person's repository. All can be made again."""
        self.create()
        return private_folder(self.folder / "scratch")

    def create(self) -> None:
        if self.folder.exists():
            return
        draft = Path(tempfile.mkdtemp(dir=private_folder(self.folder.parent), prefix="."))
        try:
            Git.watching(draft).with_variables(GIT_DEFAULT_HASH="sha1").run("init", "--bare", "--template=")
            (private_folder(draft / "info") / "attributes").write_text(_AS_IT_IS)
            draft.rename(self.folder)
        except OSError:
            if not self.folder.exists():  # Otherwise another process was quicker.
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remembered(self, question: object, work: Callable[[], bytes]) -> bytes:
        """The result of slow work, which the next process that has the same question need not do again."""
        file = self.folder / "scratch" / "answers" / hashlib.sha256(repr(question).encode()).hexdigest()
        with suppress(FileNotFoundError):
            if file.stat().st_mtime > time.time() - _SCRATCH_SECONDS / 2:  # It may name scratch objects.
                return file.read_bytes()
        began = time.monotonic()
        answer = work()
        if time.monotonic() - began > _SLOW_SECONDS:
            write_atomically(file, answer)
        return answer

    def bytes_beyond(self, trees: Collection[str], present: Collection[str]) -> int:
        """The space that these trees take, without what they share with the present ones."""
        names = "".join([*(f"{tree}\n" for tree in trees), *(f"^{tree}\n" for tree in present)])
        wanted = ["--objects", "--disk-usage", "--ignore-missing", "--stdin"]
        return int(self.git.text("rev-list", *wanted, given=names.encode()))

    def is_untidy(self, most_bytes: int) -> bool:
        counts = dict(line.split(": ") for line in self.git.text("count-objects", "-v").splitlines())
        size = (int(counts["size"]) + int(counts["size-pack"])) * 1024
        return int(counts["count"]) > _MOST_LOOSE_OBJECTS or int(counts["packs"]) > _MOST_PACKS or size > most_bytes

    def keep_only(self, trees: Collection[str], *, at_once: bool = False) -> None:
        """`at_once` is for when nobody is taking a snapshot."""
        held = self.git.text("for-each-ref", "--format=%(objectname)").split()
        commands = [f"delete refs/kept/{tree}\n" for tree in set(held) - set(trees)]
        commands += [f"create refs/kept/{tree} {tree}\n" for tree in set(trees) - set(held)]
        self.git.run("update-ref", "--stdin", given="".join(commands).encode())
        grace = "now" if at_once else _IN_USE
        self.git.with_settings({"pack.threads": "1"}).run("gc", "--quiet", "--cruft", f"--prune={grace}")

    def drop_old_scratch(self) -> None:
        for path in self.folder.glob("scratch/*/*"):
            if path.stat().st_mtime < time.time() - _SCRATCH_SECONDS:
                path.unlink()
