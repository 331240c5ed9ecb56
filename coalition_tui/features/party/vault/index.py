"""What is in the vault, kept current while people edit it. The files stay the truth: this only finds them."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from coalition_tui.features.party.shapes import HIDDEN, Note, Stranger
from coalition_tui.features.party.vault.files import documents, prose
from coalition_tui.features.party.vault.files.config import Config
from coalition_tui.features.party.vault.files.documents import DisputeFile, Episode
from coalition_tui.features.party.vault.files.pages import Page, read_page, unlinked
from coalition_tui.features.party.vault.names import close_keys, loose_key, name_key
from coalition_tui.features.party.vault.secrecy import Blackout, secret_values
from coalition_tui.protocol.errors import CoalitionError

# The system can drop a notification, and sends none for a network folder.
_RESCAN_SECONDS = 60
_CLOSE_NAMES = 3


@dataclass(frozen=True)
class Entry:
    """What is known of one file."""

    signature: tuple[int, int, int]
    content: Note | Episode | Stranger | DisputeFile | None = None
    problem: str | None = None
    names: tuple[tuple[str, ...], ...] = ()
    """What a note answers to, best first: its path, its file's name, its title, its aliases."""
    secret: bool = False
    text: str = ""
    """A note's prose."""
    properties: dict[str, str] = field(default_factory=dict)
    links: tuple[str, ...] = ()
    """The names of the notes that it links to or is about."""
    maybe_same_as: tuple[str, ...] = ()
    secret_values: tuple[str, ...] = ()
    firm_secrets: tuple[str, ...] = ()
    """Those that are more than a rumor."""
    has_table: bool = False

    @cached_property
    def keys(self) -> dict[str, set[str]]:
        """By the index's tables, the keys under which it is listed."""
        return {
            "named": {key for keys in self.names for key in keys},
            "loosely": {loose_key(key) for keys in self.names[1:] for key in keys},
            "linking": set(map(loose_key, self.links)),
            "secrets": set(self.secret_values),
            "firm secrets": set(self.firm_secrets),
        }


def top_folder(name: str) -> str:
    if "/" in name:
        return name.partition("/")[0].lower()
    return ""


def _is_indexed(name: str) -> bool:
    hidden = any(part.startswith(".") for part in name.split("/"))
    return not hidden and top_folder(name) not in ("_hippo", "party") and name != documents.HANDBOOK


class Index:
    """What every file in the vault holds, as of its last change."""

    def __init__(self, root: Path, *, watch: bool) -> None:
        self.entries: dict[str, Entry] = {}
        self.version = 0
        self.members: Collection[str] = ()
        """The ids that have a sheet."""
        self._root = root
        self._watch = watch
        self._watcher: Generator[set[Any]] | None = None
        self._scanned_at = -float("inf")
        self._tables: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        self._config: Config | None = None
        self._blackout: Blackout | None = None
        self.unsearched: set[str] = set()
        """The files that have changed since the search engine took them."""

    @property
    def has_secret_fields(self) -> bool:
        return _secrecy(self._config) is not None

    def refresh(self, config: Config) -> None:
        """Looking at every file would make each report cost more as the vault grows, so the system tells us."""
        if _secrecy(config) != _secrecy(self._config):
            self._config = config
            self._scanned_at = -float("inf")
            for name in list(self.entries):
                self._put(name, None)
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
        if is_new:
            return None
        return {name for name in names if name.lower().endswith(".md")}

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
        self._put(name, self._read(name, signature) if signature else None)

    def _put(self, name: str, entry: Entry | None) -> None:
        self.version += 1
        self.unsearched.add(name)
        old = self.entries.pop(name, None)
        for table, keys in old.keys.items() if old else ():
            for key in keys:
                self._tables[table][key].discard(name)
                if not self._tables[table][key]:
                    del self._tables[table][key]
        if entry:
            self.entries[name] = entry
            for table, keys in entry.keys.items():
                for key in keys:
                    self._tables[table].setdefault(key, set()).add(name)
        if (old and old.secret_values) or (entry and entry.secret_values):
            self._blackout = None

    @property
    def blackout(self) -> Blackout:
        self._blackout = self._blackout or Blackout(self._tables["secrets"], Blackout(self._tables["firm secrets"]))
        return self._blackout

    def _read(self, name: str, signature: tuple[int, int, int]) -> Entry:
        is_note = top_folder(name) not in documents.OWN_FOLDERS
        names = ((name_key(name),), (name_key(PurePosixPath(name).stem),)) if is_note else ()
        try:
            page = read_page(self._root, name)
            if is_note:
                return _note_entry(page, signature, names, self._config)
            if top_folder(name) == "disputes":
                dispute = documents.read_dispute(page)
                return Entry(signature, dispute, links=(dispute.note,))
            if documents.is_secret(page) and page.text("secret") == documents.SECRET_FACT:
                return Entry(signature, documents.read_episode(page), secret=True)
            if documents.is_secret(page) or not documents.is_report(page):
                return Entry(signature, secret=True)
            if name.lower().split("/")[::2] == ["inbox", documents.INTRODUCTION] and name.count("/") == 2:
                return Entry(signature, documents.read_introduction(page))
            episode = documents.read_episode(page)
            return Entry(signature, episode, links=(*episode.about, *prose.links_in(episode.text)))
        except CoalitionError as error:
            return Entry(signature, problem=error.message, names=names)

    def find_note(self, name: str) -> str | None:
        """The name as it is given counts first, so that a vault can hold both The Flat and Flat."""
        key = name_key(name)
        if self.names_a_member(name):  # Only a file of that very name, as Obsidian finds it, is not the member.
            files = sorted(self._tables["named"].get(key, ()))
            return next((path for path in files if PurePosixPath(path).stem.lower() == unlinked(name).lower()), None)
        ranked = sorted(
            (next(at for at, keys in enumerate(self.entries[path].names) if key in keys), path)
            for path in self._tables["named"].get(key, ())
        ) or sorted((0, path) for path in self._tables["loosely"].get(loose_key(name), ()))
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            raise CoalitionError("ambiguous", f"That name fits both {ranked[0][1]} and {ranked[1][1]}. Give the path.")
        if ranked:
            return ranked[0][1]
        return None

    def names_a_member(self, name: str) -> bool:
        return unlinked(name).lower() in self.members

    def only_note(self, name: str) -> str | None:
        """None also where the name fits several."""
        with suppress(CoalitionError):
            return self.find_note(name)
        return None

    def close_to(self, name: str) -> list[str]:
        """The notes whose names are close to it, but for secret ones."""
        table = self._tables["loosely"]
        paths = (path for key in close_keys(name, table) for path in sorted(table[key]))
        return list(islice(dict.fromkeys(path for path in paths if self.is_open_note(path)), _CLOSE_NAMES))

    def is_open_note(self, path: str) -> bool:
        return isinstance(self.entries[path].content, Note) and not self.entries[path].secret

    def linking_to(self, path: str, below: str = "") -> list[str]:
        keys = {loose_key(key) for keys in self.entries[path].names for key in keys}
        found = {name for key in keys for name in self._tables["linking"].get(key, ()) if name.startswith(below)} - {
            path
        }

        def leads_here(name: str) -> bool:
            return any(loose_key(link) in keys and self.only_note(link) == path for link in self.entries[name].links)

        return sorted(filter(leads_here, found))


def _secrecy(config: Config | None) -> object:
    if config and config.secret_fields:
        return (config.secret_fields, config.folders)
    return None


def _note_entry(
    page: Page, signature: tuple[int, int, int], names: tuple[tuple[str, ...], ...], config: Config | None
) -> Entry:
    note = documents.read_note(page, config)
    aliases = [*page.names("aliases"), *page.names("alias")]
    properties = documents.other_properties(page)
    secret_properties = {key: text for key, text in properties.items() if config and config.is_secret(note, key)}
    text = prose.own_words(page.body)
    values = [fact.value for fact in note.facts.values() if not fact.secret]
    return Entry(
        signature,
        note,
        names=(*names, (name_key(note.name),), tuple(map(name_key, aliases))),
        secret=documents.is_secret(page),
        text=text,
        properties=properties | dict.fromkeys(secret_properties, HIDDEN),
        links=tuple(prose.links_in("\n".join([*properties.values(), *values, text]))),
        maybe_same_as=tuple(page.names(documents.MAYBE_SAME)),
        secret_values=(*secret_values(note), *secret_properties.values()),
        firm_secrets=(*secret_values(note, with_rumors=False), *secret_properties.values()),
        has_table=prose.has_table(page.body),
    )
