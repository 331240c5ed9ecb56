"""What an action can ask a person. The app shows each in a window, and plain mode in lines."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from textual.strip import Strip

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean
from coalition_tui.tui.style.drawing import wrapped

T = TypeVar("T")
Values = dict[str, Any]

CONFIRM = "ctrl+y"
"""The key for whatever destroys or grants. Someone who types on without looking never presses it."""
REFUSE = "ctrl+o"
"""The key for a no. It too is no editing key."""


class Question(Generic[T]):
    """The base of all that an action can ask. `T` is its answer."""


class Choice(NamedTuple, Generic[T]):
    """One thing to pick."""

    value: T
    label: str
    aside: str = ""


@dataclass(frozen=True)
class Picker(Question[T]):
    """Choosing one thing by typing. A list is matched fuzzily, and a function is asked for each query."""

    title: str
    choices: Sequence[Choice[T]] | Callable[[str], Awaitable[Sequence[Choice[T]]]]
    _: KW_ONLY
    query: str = ""
    empty: str = "Nothing matches."
    remark: Callable[[], str] = str
    """It stands beside the title, and is asked for after each query."""
    on_discard: Callable[[T], None] | None = None


@dataclass(frozen=True)
class Reader(Question[str]):
    """Something to read, with a key for each thing that can be done about it. The answer is the key."""

    title: str
    body: str | Callable[[int], list[Strip]]
    keys: dict[str, str] = field(default_factory=dict)
    _: KW_ONLY
    named_in_the_body: Collection[str] = ()
    """These keys get no button."""
    after_reading: Collection[str] = ()
    """These keys answer only once the end has been on screen. Until then they turn the page."""
    while_true: Callable[[], bool] | None = None
    """It closes by itself once this is false."""
    follows_an_answer: bool = False
    """It opens by itself after another's key, so a doubled or held key must not answer it."""
    gives_way_to_typing: bool = False
    """A letter that has no job in it closes it, and goes to the composer."""

    def lines(self, width: int) -> list[Strip]:
        if callable(self.body):
            return self.body(width)
        return wrapped(width, clean(self.body))


class Box(NamedTuple):
    """One box to tick."""

    value: str
    label: str
    ticked: bool


@dataclass(frozen=True, eq=False)
class Field:
    """One field of a form."""

    name: str
    label: str
    value: str = ""
    many_lines: bool = False
    boxes: Sequence[Box] | None = None
    """With these, the field's value is the list of those that are ticked."""
    picks_one: bool = False
    """At most one of the boxes can be ticked."""
    selected: str = ""
    """In a field of many lines, text that typing replaces. The form begins at the first field that has some."""


class Mistake(CoalitionError):
    """What a form's `submit` raises about one field. The cursor then goes there."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__("invalid", message)
        self.field = field


@dataclass(frozen=True)
class Form(Question[bool]):
    """A few values. It stays open until `submit` accepts them, so a refusal loses nothing.

    If the Steward stops the words, submitting the same ones again sets `anyway` among the values.
    """

    title: str
    fields: Sequence[Field]
    submit: Callable[[Values], Awaitable[object]]
    _: KW_ONLY
    note: str = ""
    verb: str = "save"
    careful: bool = False
    """It destroys or grants something, so Enter does not submit it."""
    decline: Callable[[], Awaitable[object]] | None = None
    """For someone's question, which goes on waiting if the form is only closed."""
    while_true: Callable[[], bool] | None = None
    """It closes by itself once this is false."""
    keep: Callable[[Values], None] | None = None
    """It is given what was filled in, if the form is closed without an answer."""


@dataclass(frozen=True)
class Window(Question[T]):
    """A window of a feature's own. Plain mode cannot show it."""

    dialog: Any
