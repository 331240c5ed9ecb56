"""The record of one agent's turns in one room. Its runner writes it, and the person's commands read it."""

import hashlib
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from coalition_tui.local.home import Home, exclusively, read_if_there, write_atomically
from coalition_tui.protocol.shape import Shape
from coalition_tui.workspace.snapshots import Snapshot

S = TypeVar("S", bound=Shape)


class Author(Shape):
    """The agent that a journal is of, and where it works."""

    agent: str
    room: str
    host: str
    folder: str
    top: str = ""
    """Of the checkout that the folder lies in. Empty outside git."""
    repository: str = ""
    """Its `key`."""
    started_with: str = ""
    """The `token_digest` of its starter's `token` setting."""


class Turn(Shape):
    """One turn, with the folder as it was before and after."""

    number: int
    began: str
    before: Snapshot
    first_commit: str = ""
    first_branch: str = ""
    ended: str = ""
    after: Snapshot | None = None
    last_commit: str = ""
    last_branch: str = ""
    undone_tree: str = ""
    """What an undo goes back to."""
    id: str = ""
    """What its calls are reported under."""
    orders: list[int] = []
    """The messages that it carried out. Their text stays in the room, where it can be deleted."""
    files: int = 0
    shared_with: list[str] = []
    was_cut_off: bool = False
    """Its runner was killed, so `after` is from a later time."""
    undone_at: str = ""
    is_set_aside: bool = False


class Baseline(Shape):
    """For an agent in the person's own folder: how that would be without the agent's work."""

    tree: str
    seen: str
    """The folder's tree when this was so."""
    commit: str


class Progress(Shape):
    """What outlasts the turns, which are dropped as they age."""

    turns: int = 0
    landed_turns: int = 0
    """How many it had had when its work last landed."""
    accepted_turns: int = 0
    """How many it had had when the person last took its work as it is, without landing it."""
    baseline: Baseline | None = None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


class Journal:
    """The files of one agent in one room."""

    def __init__(self, folder: Path, author: Author) -> None:
        self.folder = folder
        self.author = author

    @classmethod
    def of(cls, home: Home, author: Author) -> "Journal":
        return cls(home.work / "agents" / _digest(author.host) / author.room / author.agent, author)

    @classmethod
    def all_of(cls, home: Home, host: str | None = None) -> list["Journal"]:
        journals = []
        for file in sorted(home.work.glob("agents/*/*/*/author.json")):
            author = _read(Author, file)
            if author and host in (None, author.host):
                journals.append(cls(file.parent, author))
        return journals

    def locked(self) -> AbstractContextManager[None]:
        """While it is held, no turn begins or ends."""
        return exclusively(self.folder / "lock")

    def read(self, shape: type[S]) -> S | None:
        """The one record of that kind."""
        return _read(shape, self._file_of(shape))

    def write(self, record: Shape) -> None:
        write_atomically(self._file_of(type(record)), record.model_dump_json(), durable=False)

    def holding(self, shape: type[Shape]) -> AbstractContextManager[None]:
        """Nobody else edits that record until the block ends."""
        return exclusively(self._file_of(shape).with_suffix(".lock"))

    @contextmanager
    def editing(self, shape: type[S]) -> Iterator[S]:
        """The record, held. Each of its fields must have a default."""
        with self.holding(shape):
            yield self.read(shape) or shape()

    def amend(self, shape: type[Shape], **changes: object) -> None:
        """Change those fields of the record, if there is one, and keep what others have written meanwhile."""
        with self.holding(shape):
            record = self.read(shape)
            if record and (amended := record.replace(**changes)) != record:
                self.write(amended)

    def erase(self, shape: type[Shape]) -> None:
        self._file_of(shape).unlink(missing_ok=True)

    def _file_of(self, shape: type[Shape]) -> Path:
        return self.folder / f"{shape.__name__.lower()}.json"

    @property
    def progress(self) -> Progress:
        return self.read(Progress) or Progress()

    @property
    def has_its_folder(self) -> bool:
        return bool(self.author.top) and Path(self.author.top).is_dir()

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    # Turns

    def _file_of_turn(self, number: int) -> Path:
        return self.folder / "turns" / f"{number}.json"

    def turn(self, number: int) -> Turn | None:
        return _read(Turn, self._file_of_turn(number))

    def turns(self) -> list[Turn]:
        """Those that are kept, oldest first."""
        turns = (_read(Turn, file) for file in self.folder.glob("turns/*.json"))
        return sorted(filter(None, turns), key=lambda turn: turn.number)

    def unlanded_turns(self, after: int = 0) -> list[Turn]:
        """Those that have changed something since its work last landed and since turn `after`, and are not undone."""
        start = max(after, self.progress.landed_turns)
        standing = (turn for turn in self.turns() if not (turn.undone_at or turn.is_set_aside))
        return [turn for turn in standing if turn.number > start and turn.files]

    @property
    def open_turn(self) -> Turn | None:
        last = self.turn(self.progress.turns)
        if last and last.after is None:
            return last
        return None

    def write_turn(self, turn: Turn) -> None:
        write_atomically(self._file_of_turn(turn.number), turn.model_dump_json(), durable=False)

    def drop_turns(self, turns: Iterable[Turn]) -> None:
        for turn in turns:
            self._file_of_turn(turn.number).unlink(missing_ok=True)

    # What the agent is to be told with its next prompt

    def leave_notice(self, text: str, about: str = "") -> None:
        """One that is `about` something can be withdrawn by that word, for as long as it is not told."""
        write_atomically(self.folder / "notices" / f"{time.time_ns()}-{_digest(about)}.txt", text)

    def withdraw_notices(self, about: str) -> None:
        self.drop_notices([file.name for file in self.folder.glob(f"notices/*-{_digest(about)}.txt")])

    def notices(self) -> dict[str, str]:
        """By their names, oldest first."""
        return {file.name: read_if_there(file) or "" for file in sorted(self.folder.glob("notices/*.txt"))}

    def drop_notices(self, names: Iterable[str]) -> None:
        for name in names:
            (self.folder / "notices" / name).unlink(missing_ok=True)


def _read(shape: type[S], file: Path) -> S | None:
    """A power cut can leave one empty."""
    with suppress(ValidationError):
        return shape.model_validate_json(read_if_there(file) or "")
    return None
