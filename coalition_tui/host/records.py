"""Private records: what a host knows that is not in any room's log. They are small, and held in memory."""

from collections import defaultdict
from collections.abc import Iterable
from typing import ClassVar, Literal, TypeVar

from pydantic import Field

from coalition_tui.protocol.events import Author
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.views import Hosted, Role


class Record(Shape):
    KIND: ClassVar[str]


class HostRecord(Record):
    """Under the key `host`. `unscrubbed` is set while erased text may still be in the database's files."""

    KIND = "host"
    id: str
    owner: str
    unscrubbed: bool = False


class Identity(Record):
    """Under a member's id. `owner` created it: an agent's owner, or whoever invited a person."""

    KIND = "identity"
    id: str
    kind: Literal["human", "agent"]
    name: str
    owner: str | None = None
    hosted: Hosted | None = None
    has_token: bool = False
    revoked: bool = False
    capture: bool = False
    capture_off: bool = False
    """Its owner has asked that none of its calls be kept whole."""

    @property
    def author(self) -> Author:
        return Author(id=self.id, name=self.name, kind=self.kind)


class Token(Record):
    """Under the token's digest. A shared agent key has a `room` and no `member`."""

    KIND = "token"
    member: str | None = None
    room: str | None = None
    allow: list[str] = Field(default_factory=list)


class Invitation(Record):
    """Under the digest of its code."""

    KIND = "invitation"
    room: str
    id: str
    role: Role
    by: str
    expires: str


class Marks(Record):
    """Under `room/member`. Each only moves forward."""

    KIND = "marks"
    read: int = 0
    delivered: int = 0
    place: int = 0
    instructed: int = 0
    """The seq at which an A2A agent was given the instructions."""


class Present(Record):
    """Under a host process's id: who is connected through it, by room. Kept only on a shared database."""

    KIND = "present"
    rooms: dict[str, list[str]]


R = TypeVar("R", bound=Record)
# JSON as it came from the database, until someone asks for it by type. None marks a removal.
Value = Record | str | None


class Records:
    """Records by kind and key. One with a `base` holds only the changes to that base."""

    def __init__(self, base: "Records | None" = None) -> None:
        self._base = base
        self._kinds: defaultdict[str, dict[str, Value]] = defaultdict(dict)

    def get(self, shape: type[R], key: str) -> R | None:
        of_kind = self._kinds.get(shape.KIND, {})
        if key not in of_kind:
            return self._base.get(shape, key) if self._base else None
        value = of_kind[key]
        if isinstance(value, str):
            value = of_kind[key] = shape.model_validate_json(value)
        return value if isinstance(value, shape) else None

    def all(self, shape: type[R], prefix: str = "") -> dict[str, R]:
        keys = [*(self._base._kinds.get(shape.KIND, ()) if self._base else ()), *self._kinds.get(shape.KIND, ())]
        found = ((key, self.get(shape, key)) for key in keys if key.startswith(prefix))
        return {key: record for key, record in found if record is not None}

    def changes(self) -> list[tuple[str, str, Value]]:
        return [(kind, key, value) for kind, of_kind in self._kinds.items() for key, value in of_kind.items()]

    def set(self, kind: str, key: str, value: Value) -> None:
        if value is None and self._base is None:
            self._kinds[kind].pop(key, None)
        else:
            self._kinds[kind][key] = value

    def update(self, changes: Iterable[tuple[str, str, Value]]) -> None:
        for change in changes:
            self.set(*change)

    def is_revoked(self, member: str) -> bool:
        identity = self.get(Identity, member)
        return bool(identity and identity.revoked)

    def marks(self, room: str, member: str) -> Marks:
        return self.get(Marks, f"{room}/{member}") or _NO_MARKS


_NO_MARKS = Marks.model_construct()
