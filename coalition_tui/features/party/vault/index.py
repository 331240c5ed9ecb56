"""What is in the vault, kept current while people edit it. The files stay the truth: this only finds them."""

import os
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from coalition_tui.features.party.shapes import Note, Stranger
from coalition_tui.features.party.vault import documents
from coalition_tui.features.party.vault.documents import Episode
from coalition_tui.features.party.vault.pages import Page, read_page, unlinked
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.words import index_terms, simplified

# The system can drop a notification, and sends none for a network folder.
_RESCAN_SECONDS = 60


@dataclass(frozen=True)
class Entry:
    signature: tuple[int, int, int]
    content: Note | Episode | Stranger | None = None
    problem: str | None = None
    names: tuple[tuple[str, ...], ...] = ()
    """What a note answers to, best first: its path, its file's name, its title, its aliases."""
    terms: frozenset[str] = frozenset()
    secret: bool = False


def name_key(name: str) -> str:
    return " ".join(simplified(unlinked(name)).removesuffix(".md").replace("_", " ").replace("-", " ").split())


def top_folder(name: str) -> str:
    return name.partition("/")[0].lower() if "/" in name else ""


def _is_indexed(name: str) -> bool:
    hidden = any(part.startswith(".") for part in name.split("/"))
    return not hidden and top_folder(name) not in ("_hippo", "party", "disputes") and name != documents.HANDBOOK


class Index:
    def __init__(self, root: Path, *, watch: bool) -> None:
        self.entries: dict[str, Entry] = {}
        self.version = 0
        self._root = root
        self._watch = watch
        self._watcher: Generator[set[Any]] | None = None
        self._scanned_at = -float("inf")
        self._named: defaultdict[str, set[str]] = defaultdict(set)

    def refresh(self) -> None:
        """Looking at every file would make each report cost more as the vault grows, so the system tells us."""
        changed = self._changed_names()
        if changed is None or time.monotonic() - self._scanned_at > _RESCAN_SECONDS:
            self._scanned_at = time.monotonic()
            changed = {*self.entries, *self._walk(self._root, "")}
        for name in changed:
            self.update(name)

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None

    def _changed_names(self) -> set[str] | None:
        """None when only a look at everything can tell."""
        if not (self._watch and self._root.is_dir()):
            self.close()
            return None
        import watchfiles

        is_new = self._watcher is None
        self._watcher = self._watcher or watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=1,
            step=1,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
        )
        try:
            paths = [Path(path) for _, path in next(self._watcher)]
            names = {path.relative_to(self._root).as_posix() for path in paths}
        except (OSError, RuntimeError, ValueError, StopIteration):
            self._watcher = None
            return None
        names = set(filter(_is_indexed, names))
        for folder in [name for name in names if not name.lower().endswith(".md")]:
            names |= {
                *self._walk(self._root / folder, f"{folder}/"),
                *(n for n in self.entries if n.startswith(f"{folder}/")),
            }
        return None if is_new else {name for name in names if name.lower().endswith(".md")}

    def _walk(self, folder: Path, prefix: str) -> Iterator[str]:
        """Links are not followed: they could lead out of the vault."""
        with suppress(OSError), os.scandir(folder) as found:
            for entry in found:
                name = prefix + entry.name
                if entry.is_dir(follow_symlinks=False) and _is_indexed(f"{name}/"):
                    yield from self._walk(Path(entry.path), f"{name}/")
                elif name.lower().endswith(".md") and _is_indexed(name):
                    yield name

    def update(self, name: str) -> None:
        path = os.path.join(self._root, name)  # noqa: PTH118
        old = self.entries.get(name)
        try:
            status = os.lstat(path)
            is_file = status.st_mode & 0o170000 == 0o100000
        except OSError:
            is_file = False
        signature = (status.st_mtime_ns, status.st_size, status.st_ino) if is_file else None
        if signature == (old.signature if old else None):
            return
        self.version += 1
        for key in (key for keys in (old.names if old else ()) for key in keys):
            self._named[key].discard(name)
        self.entries.pop(name, None)
        if signature:
            entry = self.entries[name] = self._read(name, signature)
            for key in (key for keys in entry.names for key in keys):
                self._named[key].add(name)

    def _read(self, name: str, signature: tuple[int, int, int]) -> Entry:
        is_note = top_folder(name) not in documents.OWN_FOLDERS
        names = ((name_key(name),), (name_key(PurePosixPath(name).stem),)) if is_note else ()
        try:
            page = read_page(self._root, name)
            if is_note:
                return _note_entry(page, signature, names)
            if documents.is_secret(page) or not documents.is_report(page):
                return Entry(signature, secret=True)
            if name.lower().split("/")[::2] == ["inbox", documents.INTRODUCTION] and name.count("/") == 2:
                return Entry(signature, documents.read_introduction(page))
            episode = documents.read_episode(page)
            return Entry(signature, episode, terms=frozenset(index_terms(" ".join([episode.text, *episode.about]))))
        except CoalitionError as error:
            return Entry(signature, problem=error.message, names=names)

    def find_note(self, name: str) -> str | None:
        key = name_key(name)
        ranked = sorted(
            (next(at for at, keys in enumerate(self.entries[path].names) if key in keys), path)
            for path in self._named.get(key, ())
        )
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            raise CoalitionError("ambiguous", f"That name fits both {ranked[0][1]} and {ranked[1][1]}. Give the path.")
        return ranked[0][1] if ranked else None


def _note_entry(page: Page, signature: tuple[int, int, int], names: tuple[tuple[str, ...], ...]) -> Entry:
    note = documents.read_note(page)
    aliases = [*page.names("aliases"), *page.names("alias")]
    said = (f"{field} {report.value}" for field, fact in note.facts.items() for report in (fact, *fact.rivals))
    terms = index_terms(
        " ".join([note.name, PurePosixPath(page.name).stem, note.type, *aliases, *note.tags, *said, page.body])
    )
    names = (*names, (name_key(note.name),), tuple(map(name_key, aliases)))
    return Entry(signature, note, names=names, terms=frozenset(terms), secret=documents.is_secret(page))
