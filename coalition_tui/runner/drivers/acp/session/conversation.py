"""Which of its conversations an ACP agent goes on with."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coalition_tui.local.home import read_if_there, write_atomically
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.work import ContextUse, Cost


class Spent(Shape):
    """What an agent has used so far, and the last totals that its session told."""

    tokens: int = 0
    cost: Cost | None = None
    context: ContextUse | None = None
    told_tokens: int = 0
    told_cost: float = 0


class _Session(Spent):
    """A conversation. It belongs to one `place`: one program, in one folder and room."""

    place: str = ""
    session: str | None = None


class _Saved(_Session):
    """What `conversation.json` holds: the latest conversation, and the earlier ones, which are never dropped."""

    elsewhere: list[_Session] = []
    given_up: list[_Session] = []


def _read_saved(file: Path | None) -> _Saved:
    with suppress(ValidationError):
        return _Saved.model_validate_json((file and read_if_there(file)) or "")
    return _Saved()


class Conversation:
    """An agent's session, and its options. With no file they last only as long as the runner."""

    def __init__(
        self,
        chosen: dict[str, str] | None = None,
        *,
        file: Path | None = None,
        place: str = "",
        keep_chosen: Callable[[dict[str, str]], None] = lambda chosen: None,
        way_to_a_new_one: str = "end its runner and start that again",
    ) -> None:
        self.chosen = chosen or {}
        """The values of its model, its mode and other options."""
        self.way_to_a_new_one = way_to_a_new_one
        self._file = file
        self._keep_chosen = keep_chosen
        saved = _read_saved(file)
        by_place = {one.place: _Session(**dict(one)) for one in (*saved.elsewhere, saved) if one.session}
        here = by_place.pop(place, _Session(place=place))
        self._saved = saved.replace(**dict(here), elsewhere=list(by_place.values()))

    @property
    def session(self) -> str | None:
        return self._saved.session

    @property
    def spent(self) -> Spent:
        return Spent(**dict(self._saved))

    def keep_spent(self, spent: Spent) -> None:
        self.remember(**dict(spent))

    def remember(self, **fields: Any) -> None:
        changed = self._saved.replace(**fields)
        if self._file and changed != self._saved:
            with suppress(OSError):  # A full disk must not end a turn.
                write_atomically(self._file, changed.model_dump_json(), durable=changed.session != self.session)
        self._saved = changed

    def choose(self, option: str, value: str) -> None:
        self.chosen = self.chosen | {option: value}
        with suppress(OSError):
            self._keep_chosen(self.chosen)

    def give_up(self) -> None:
        """Begin a new one at the next start. The old one's id stays in the file."""
        if self.session:
            self.remember(session=None, given_up=[*self._saved.given_up, _Session(**dict(self._saved))])
