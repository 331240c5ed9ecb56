"""Which of its conversations an ACP agent goes on with."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coalition_tui.local.home import read_if_there, write_atomically
from coalition_tui.protocol.shape import Shape


class _Session(Shape):
    """A conversation. It belongs to one `place`: one program, in one folder and room."""

    place: str = ""
    session: str | None = None
    tokens: int = 0


class _Saved(_Session):
    """What `conversation.json` holds: the latest conversation, and the earlier ones, which are never dropped."""

    elsewhere: list[_Session] = []
    given_up: list[_Session] = []


def _read_saved(file: Path | None) -> _Saved:
    with suppress(ValidationError):
        return _Saved.model_validate_json((file and read_if_there(file)) or "")
    return _Saved()


class Conversation:
    """Which session an agent goes on with, and in which mode. With no file that lasts only as long as the runner."""

    def __init__(
        self,
        mode: str | None = None,
        *,
        file: Path | None = None,
        place: str = "",
        keep_mode: Callable[[str], None] = lambda mode: None,
        way_to_a_new_one: str = "end its runner and start that again",
    ) -> None:
        self.mode = mode
        self.way_to_a_new_one = way_to_a_new_one
        self._file = file
        self._keep_mode = keep_mode
        saved = _read_saved(file)
        by_place = {one.place: _Session(**dict(one)) for one in (*saved.elsewhere, saved) if one.session}
        here = by_place.pop(place, _Session(place=place))
        self._saved = saved.replace(**dict(here), elsewhere=list(by_place.values()))

    @property
    def session(self) -> str | None:
        return self._saved.session

    @property
    def tokens(self) -> int:
        return self._saved.tokens

    def remember(self, **fields: Any) -> None:
        changed = self._saved.replace(**fields)
        if self._file and changed != self._saved:
            with suppress(OSError):  # A full disk must not end a turn.
                write_atomically(self._file, changed.model_dump_json(), durable=changed.session != self.session)
        self._saved = changed

    def remember_mode(self, mode: str) -> None:
        self.mode = mode
        with suppress(OSError):
            self._keep_mode(mode)

    def give_up(self) -> None:
        """Begin a new one at the next start. The old one's id stays in the file."""
        if self.session:
            self.remember(session=None, given_up=[*self._saved.given_up, _Session(**dict(self._saved))])
