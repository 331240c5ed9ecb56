"""Private records: what a host knows that is not in any room's log. They are small, and held in memory."""

from collections import defaultdict
from collections.abc import Iterable
from typing import ClassVar, Literal, TypeVar

from pydantic import Field

from coalition_tui.protocol.events import Author
from coalition_tui.protocol.shape import Shape
from coalition_tui.protocol.views import Hosted, Role


class Record(Shape):
    """The base of every private record. `KIND` names its type in the database."""

    KIND: ClassVar[str]


class HostRecord(Record):
    """The host's own id and owner.

    Under the key `host`. `unscrubbed` is set while erased text may still be in the database's files.
    """

    KIND = "host"
    id: str
    owner: str
    unscrubbed: bool = False


class Identity(Record):
    """A person or an agent. Under a member's id. `owner` created it: an agent's owner, or whoever invited a person."""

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
    """Whose a token is. Under the token's digest. A shared agent key has a `room` and no `member`."""

    KIND = "token"
    member: str | None = None
    room: str | None = None
    allow: list[str] = Field(default_factory=list)
    only_room: str | None = None
    """For a member's token that opens none of its other rooms."""


class Invitation(Record):
    """An invitation that has not been used. Under the digest of its code."""

    KIND = "invitation"
    room: str
    id: str
    role: Role
    by: str
    expires: str


class Marks(Record):
    """How far a member has come in a room. Under `room/member`. Each only moves forward."""

    KIND = "marks"
    read: int = 0
    delivered: int = 0
    place: int = 0
    instructed: int = 0
    """The seq at which an A2A agent was given the instructions."""


class Usage(Record):
    """Under a person's id: what counts toward their quotas."""

    KIND = "usage"
    founded: list[str] = Field(default_factory=list)
    stored: dict[str, int] = Field(default_factory=dict)
    """By room, the bytes of their own and their agents' events."""


class Closed(Record):
    """Under `room/`: the host's owner has archived it, so its own owner cannot reopen it."""

    KIND = "closed"


class Unlisted(Record):
    """Under `room/`: it has rows, but is no room. Unless a live process is importing it, they are to be erased."""

    KIND = "unlisted"
    importer: str | None = None
    """A process and an upload, with a space between."""


class Upload(Record):
    """Under the key `import`, while events may be staged: when the last of them came."""

    KIND = "upload"
    at: str


class Present(Record):
    """Under a host process's id: who is connected through it, by room. Kept only on a shared database."""

    KIND = "present"
    rooms: dict[str, list[str]]


R = TypeVar("R", bound=Record)


class Unread:
    """A record's JSON as it came from the database, until someone asks for it by type."""

    def __init__(self, body: str) -> None:
        self._body = body
        self._record: Record | None = None

    def as_a(self, shape: type[Record]) -> Record:
        self._record = self._record or shape.model_validate_json(self._body)
        return self._record


Value = Record | Unread | None
"""None marks a removal."""
Change = tuple[str, str, Value]


class Records:
    """Records by kind and key. One with a `base` holds only the changes to that base."""

    def __init__(self, base: "Records | None" = None) -> None:
        self._base = base
        self._kinds: defaultdict[str, dict[str, Value]] = defaultdict(dict)

    def get(self, shape: type[R], key: str) -> R | None:
        return self.glance(shape, key)

    def glance(self, shape: type[R], key: str) -> R | None:
        """Inside a commit this takes no lock, so the answer may be a moment old."""
        of_kind = self._kinds.get(shape.KIND, {})
        if key not in of_kind and self._base:
            return self._base.glance(shape, key)
        value = of_kind.get(key)
        if isinstance(value, Unread):
            value = value.as_a(shape)
        if isinstance(value, shape):
            return value
        return None

    def keys(self, kind: str) -> list[str]:
        """It may name some that were removed."""
        return [*(self._base.keys(kind) if self._base else ()), *self._kinds.get(kind, ())]

    def kinds(self) -> frozenset[str]:
        return frozenset([*(self._base.kinds() if self._base else ()), *self._kinds])

    def all(self, shape: type[R], prefix: str = "") -> dict[str, R]:
        found = ((key, self.glance(shape, key)) for key in self.keys(shape.KIND) if key.startswith(prefix))
        return {key: record for key, record in found if record is not None}

    def changes(self) -> list[Change]:
        return [(kind, key, value) for kind, of_kind in self._kinds.items() for key, value in of_kind.items()]

    def set(self, kind: str, key: str, value: Value) -> None:
        if value is None and self._base is None:
            self._kinds[kind].pop(key, None)
        else:
            self._kinds[kind][key] = value

    def update(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.set(*change)

    def is_revoked(self, member: str) -> bool:
        identity = self.get(Identity, member)
        return bool(identity and identity.revoked)

    def marks(self, room: str, member: str) -> Marks:
        return self.get(Marks, f"{room}/{member}") or _NO_MARKS


_NO_MARKS = Marks.model_construct()
