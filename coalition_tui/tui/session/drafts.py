"""What a person has typed and not sent, for each room.

A draft is a text file: `ROOM`, or `ROOM.2` and so on while several apps have that room open. An app holds a
lock on its file, so no other overwrites it. An app that opens a room takes over the drafts that nobody holds.
"""

import fcntl
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO

from coalition_tui.local.home import private_folder, read_if_there, write_atomically
from coalition_tui.protocol.masking import without_own_tokens
from coalition_tui.protocol.shape import Shape


class Edit(Shape):
    """New words for a message, which are not saved yet."""

    message: int
    text: str


class Draft(Shape):
    """Text that has not been sent, and the message that it answers."""

    text: str = ""
    reply_to: int | None = None
    edit: Edit | None = None
    """While there is one, the composer shows it and the text waits."""

    def before(self, other: "Draft") -> "Draft":
        """Both as one."""
        text = "\n".join(filter(None, [self.text, other.text]))
        return Draft(text=text, reply_to=self.reply_to or other.reply_to, edit=self.edit or other.edit)


class _DraftFile:
    """One draft on disk. The app that uses it holds its lock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reply_file = path.with_name(f".{path.name}.reply")
        self._edit_file = path.with_name(f".{path.name}.edit")
        self._lock: IO[bytes] | None = None

    def take(self) -> bool:
        self._lock = self._path.with_name(f".{self._path.name}.lock").open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
        return self._lock is not None

    def release(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = None

    def read(self) -> Draft:
        reply_to = read_if_there(self._reply_file) or ""
        draft = Draft(text=read_if_there(self._path) or "", reply_to=int(reply_to) if reply_to.isdecimal() else None)
        message, _, words = (read_if_there(self._edit_file) or "").partition("\n")
        if message.isdecimal():
            return draft.replace(edit=Edit(message=int(message), text=words))
        return draft

    def write(self, draft: Draft) -> None:
        if draft.text and draft.reply_to:
            reply_to = str(draft.reply_to)
        else:
            reply_to = ""
        edit = f"{draft.edit.message}\n{draft.edit.text}" if draft.edit else ""
        for path, text in ((self._reply_file, reply_to), (self._edit_file, edit), (self._path, draft.text)):
            if text:
                write_atomically(path, without_own_tokens(text).encode(errors="replace"), durable=False)
            else:
                path.unlink(missing_ok=True)


class Drafts:
    """A full disk must not stop someone from typing, so a write that fails is passed over."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, _DraftFile] = {}

    def open(self, room: str) -> Draft:
        draft = Draft.model_construct()
        with suppress(OSError):
            own = self._own_file(room)
            draft = own.read()
            edits = [*self._folder.glob(f".{room}.edit"), *self._folder.glob(f".{room}.*.edit")]
            with_an_edit = [path.with_name(path.stem[1:]) for path in edits]
            for path in sorted({*self._folder.glob(room), *self._folder.glob(f"{room}.*"), *with_an_edit}):
                left = _DraftFile(path)
                if not left.take():
                    continue
                found = left.read()
                # One that answers another message waits for the next time, or it would go to the wrong agent.
                fits = not draft.text or found.reply_to == draft.reply_to
                if fits and not (draft.edit and found.edit):
                    draft = draft.before(found)
                    own.write(draft)
                    left.write(Draft())
                left.release()
        return draft

    def save(self, room: str, draft: Draft) -> None:
        with suppress(OSError):
            self._own_file(room).write(draft)

    def close(self) -> None:
        while self._held:
            self._held.popitem()[1].release()

    def _own_file(self, room: str) -> _DraftFile:
        if room not in self._held:
            names = (room if number == 1 else f"{room}.{number}" for number in count(1))
            files = (_DraftFile(private_folder(self._folder) / name) for name in names)
            self._held[room] = next(file for file in files if file.take())
        return self._held[room]
