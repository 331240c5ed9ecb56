"""A vault's folder: its lock, its config and sheets, and safe ways to write in it."""

import errno
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeVar

from filelock import FileLock

from coalition_tui.features.party.shapes import Sheet
from coalition_tui.features.party.vault.curator import Curator
from coalition_tui.features.party.vault.files import documents
from coalition_tui.features.party.vault.files.config import CONFIG, Config, read_config
from coalition_tui.features.party.vault.files.pages import Changed, Page, new_page, read_page
from coalition_tui.features.party.vault.index import Index, top_folder
from coalition_tui.local.home import private_folder, sync_folder
from coalition_tui.protocol.codes import Code
from coalition_tui.protocol.errors import CoalitionError

if TYPE_CHECKING:
    from coalition_tui.features.party.vault.engine import Engine

T = TypeVar("T")
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|#^\[\]]')
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def file_stem(name: str) -> str:
    """A file's name for any text, which every system and Obsidian's links can take."""
    name = name.replace("#", "＃")  # Without its sign, C# would answer to the name C.
    words = _NOT_IN_FILE_NAMES.sub(" ", "".join(c if c.isprintable() else " " for c in name)).split()
    stem = " ".join(words).encode()[:120].decode(errors="ignore").strip(". ")
    is_unusable = not stem or _DEVICES.fullmatch(stem)
    if is_unusable:
        return f"{stem}_"
    return stem


class Vault:
    """An open vault."""

    def __init__(self, root: Path, owner: str, *, watch: bool = True) -> None:
        """`owner` is the person's id on the host, and in the vault too unless its config names another."""
        self.root = root.resolve()
        self.owner = owner
        self.index = Index(self.root, watch=watch)
        self._mutex = threading.RLock()
        self._file_lock = FileLock(self.root / "_hippo" / ".lock", thread_local=False)

    @cached_property
    def engine(self) -> "Engine":
        from coalition_tui.features.party.vault.engine import Engine

        return Engine(self.index)

    def close(self) -> None:
        with self._mutex:
            self.index.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """It raises while the config cannot be understood, since that may hide any value."""
        with self._mutex:
            self.index.members = self.sheet_files().keys()
            self.index.refresh(self.config())
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One writer at a time, among threads and among processes. People's editors take no lock: see `edit`."""
        try:
            private_folder(self.root / "_hippo")
            with self._mutex, self._file_lock, self.reading():
                yield
        except OSError as error:
            code: Code = "disk_full" if error.errno == errno.ENOSPC else "bad_file"
            raise CoalitionError(code, f"The vault cannot be written: {error.strerror}.") from None

    def page(self, name: str) -> Page:
        if (self.root / name).exists():
            return read_page(self.root, name)
        return new_page(self.root, name)

    def config(self) -> Config:
        misnamed = CONFIG.replace(".yaml", ".yml")
        if (self.root / misnamed).exists():
            raise CoalitionError("bad_file", f"{misnamed} is not read. Put what it says into {CONFIG}, and remove it.")
        page = self.page(CONFIG)
        if self.index.has_secret_fields and not page.properties:  # As while an editor saves it.
            raise CoalitionError("bad_file", f"{CONFIG} named secret fields, and is now empty or gone. Put it back.")
        return read_config(page)

    def human(self) -> str:
        return self.config().human or self.owner

    def people(self) -> frozenset[str]:
        return frozenset({self.human(), self.owner, "human"})

    def sheet_files(self) -> dict[str, str]:
        """From each id to its file, whether or not that can be read."""
        files = sorted(path.name for path in (self.root / "party").glob("[!.]*") if path.suffix.lower() == ".md")
        return {PurePosixPath(name).stem.lower(): f"party/{name}" for name in files}

    def sheets(self, problems: list[str] | None = None) -> dict[str, Sheet]:
        """Read afresh each time, so that an edit counts for the very next report."""
        sheets = {}
        people = self.people()
        for agent, name in self.sheet_files().items():
            try:
                if agent not in people and (page := read_page(self.root, name)).text("type").lower() in ("", "party"):
                    if not (page.properties or page.body.strip()):
                        raise CoalitionError(
                            "bad_file", f"{name}, line 1: it is empty. Copy _hippo/templates/party.md into it."
                        )
                    sheets[agent] = documents.read_sheet(page)
            except CoalitionError as error:
                if problems is not None:
                    problems.append(error.message)
        return sheets

    def curator(self) -> Curator:
        return Curator(self.people(), self.sheets(), self.config().threshold)

    def inside(self, name: str, *, folder: str | None) -> str:
        """Refuse a path that links or dots would lead out of that folder. None stands for the notes' folders."""
        real = (self.root / name).resolve()
        if real.is_relative_to(self.root):
            top = top_folder(real.relative_to(self.root).as_posix())
        else:
            top = None
        is_among_notes = top is not None and top not in documents.OWN_FOLDERS and not top.startswith(".")
        is_inside = top == folder if folder else is_among_notes
        if not is_inside:
            raise CoalitionError("forbidden", f"{name} lies outside the part of the vault where it belongs.")
        return name

    def free_name(self, folder: str, stem: str) -> str:
        names = (f"{folder}/{stem}{f' {number}' if number > 1 else ''}.md".lstrip("/") for number in count(1))
        return next(name for name in names if not ((self.root / name).exists() or (self.root / name).is_symlink()))

    def edit(
        self,
        name: str,
        change: Callable[[Page], tuple[str, T]],
        *,
        body: str = "",
        reword: Callable[[T, str], str] = lambda outcome, text: text,
    ) -> T:
        """Save the front matter that `change` returns. If someone saves meanwhile, it is made again from theirs."""
        for _ in range(5):
            if (self.root / name).exists():
                page = read_page(self.root, name)
            else:
                page = new_page(self.root, name, body)
            head, outcome = change(page)
            try:
                page.save(head, partial(reword, outcome))
            except Changed:
                continue
            if top_folder(name) not in ("_hippo", "party"):
                self.index.update(name)
            return outcome
        raise CoalitionError("conflict", f"{name} keeps changing. Try again in a moment.")

    def move(self, name: str, target: str) -> None:
        folder = private_folder((self.root / target).parent)
        (self.root / name).rename(self.root / target)
        sync_folder(folder)
        for moved in (name, target):
            self.index.update(moved)
