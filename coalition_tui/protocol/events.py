"""An event of a room's log, and the base of the types that say what each kind of event holds."""

from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from coalition_tui.protocol.clock import Stamp
from coalition_tui.protocol.shape import Shape

# The version of the events' form, written into each room's first event and so into every export.
LOG_FORMAT = 1

Kind = Literal["human", "agent", "system"]


class Author(Shape):
    """The member, or the host, that an event comes from."""

    id: str
    name: str
    kind: Kind


SYSTEM = Author.model_construct(id="system", name="Host", kind="system")

_PAYLOADS: dict[str, type["Payload"]] = {}


class Payload(Shape):
    """The data of one type of event. A field that has its default is left out on the wire."""

    TYPE: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "TYPE" in vars(cls) and _PAYLOADS.setdefault(cls.TYPE, cls) is not cls:
            raise TypeError(f"{cls.__name__} and {_PAYLOADS[cls.TYPE].__name__} are both {cls.TYPE}")

    def data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


P = TypeVar("P", bound=Payload)


class Event(Shape):
    """One entry of a room's log."""

    seq: int
    at: Stamp
    type: str
    author: Author
    data: dict[str, Any]

    @property
    def about(self) -> int | None:
        """The id of the message that this event posts or changes."""
        if self.type == "coalition.message":
            return self.seq
        if self.type in ("coalition.message.edited", "coalition.message.deleted", "coalition.reaction"):
            return int(self.data["message"])
        return None


def payload_of(event: Event) -> Payload | None:
    """None for a type that this version does not know."""
    shape = _PAYLOADS.get(event.type)
    if shape:
        return shape.model_validate(event.data)
    return None


def types_below(prefix: str) -> list[str]:
    return [name for name in _PAYLOADS if name.startswith(prefix)]


def payload_as(event: Event, shape: type[P]) -> P | None:
    """None for an event of another type."""
    if event.type == shape.TYPE:
        return shape.model_validate(event.data)
    return None


class Draft(NamedTuple):
    """An event that the rules have decided on, before it has a `seq` and a time."""

    author: Author
    payload: Payload

    def as_event(self, seq: int, at: str) -> Event:
        return Event(seq=seq, at=at, type=self.payload.TYPE, author=self.author, data=self.payload.data())
