"""What panes, tabs and windows draw from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from textual.strip import Strip

from coalition_tui.protocol.views import Member
from coalition_tui.tui.action import Action
from coalition_tui.tui.bugs import BugLog
from coalition_tui.tui.keymap import Keymap
from coalition_tui.tui.questions import Values
from coalition_tui.tui.session.session import Session, SessionFeature
from coalition_tui.tui.style.drawing import BLANK, BOLD, Part, line, spread, wrapped
from coalition_tui.tui.style.themes import Ink

if TYPE_CHECKING:
    from coalition_tui.tui.session.review import Review


class Entry(NamedTuple):
    """One row of a tab, with whatever stands below it."""

    text: Strip
    aside: Strip = BLANK
    details: Sequence[Part] = ()
    key: str | None = None
    """Set on an entry that the cursor can stop at."""
    subject: object = None
    indent: int = 2
    """Of the details."""

    def lines(self, width: int) -> list[Strip]:
        if self.aside.cell_length:
            top = [spread(self.text, self.aside, width)]
        else:
            top = wrapped(width, self.text)
        return top + [row for detail in self.details if detail for row in wrapped(width, detail, indent=self.indent)]


def section(ink: Ink, title: str, aside: str = "") -> list[Entry]:
    return [Entry(BLANK), Entry(line((title, ink.accent + BOLD), (f"  {aside}", ink.muted)))]


def note(ink: Ink, text: str) -> Entry:
    return Entry(line((text, ink.muted)))


class Tab(Protocol):
    """The content of a feature's tab. It has no widgets, so plain mode can print it."""

    def subtitle(self) -> str: ...

    def heading(self, width: int, height: int) -> list[Strip]: ...

    def sources(self) -> object:
        """Whatever `entries` reads. They are built again only when it differs."""

    def entries(self) -> list[Entry]: ...

    def occasion(self) -> Hashable:
        """When this changes, the cursor goes back to the top."""

    def is_stale(self) -> bool: ...

    async def refresh(self) -> None: ...


@dataclass(frozen=True)
class TabSpec:
    """A feature's tab: its name, and how its content is made."""

    name: str
    """Also the scope of its actions' keys. Its action is `NAME_tab`."""
    title: str
    make: Callable[["View"], Tab]
    """Called at the first visit, so that its imports wait until then."""
    is_in_use: Callable[[Session], bool]
    """Until it is, or is visited, the header and the menu leave it out. The palette has it, and its key works."""
    beside_the_room: bool = False
    """Whether the transcript and the composer stay."""
    attend: str | None = None
    """The action that is given the id of an entry of Needs you which leads to this tab."""
    count: Callable[[Session], str] = lambda session: ""
    """It stands after its name in the header."""


@dataclass(frozen=True)
class AppFeature(SessionFeature):
    """What a feature gives the app, in full screen and in plain mode. Everything in it is optional."""

    actions: Sequence[Action] = ()
    tab: TabSpec | None = None


def features_of(session: Session) -> list[AppFeature]:
    return [feature for feature in session.features if isinstance(feature, AppFeature)]


@dataclass
class View:
    """The session, the keys and the colours, as everything on screen shares them."""

    session: Session
    keymap: Keymap
    ink: Ink
    bugs: BugLog
    ascii_only: bool = False
    in_browser: bool = False
    """There the visitor may not be at this machine, so nothing runs a program or opens a file by name."""
    is_plain: bool = False
    offered: set[str] = field(default_factory=set)
    """What was offered unasked, and is not offered again in this sitting."""
    unsent_forms: dict[str, Values] = field(default_factory=dict)
    """What was filled into a form that was put off, by what the form is about."""
    other_inputs: int = 0
    """How many keys and clicks there have been outside the windows, but for those that answer a request."""
    last_input_at: float = 0.0
    """When the key or click that is being handled came from the terminal. A busy app handles it later."""
    _tabs: dict[str, Tab] = field(default_factory=dict)

    @cached_property
    def review(self) -> "Review":
        from coalition_tui.tui.session.review import Review  # The first frame does not wait for it.

        return Review(self.session)

    @property
    def tab_specs(self) -> dict[str, TabSpec]:
        return {feature.tab.name: feature.tab for feature in features_of(self.session) if feature.tab}

    def shows_tab(self, name: str) -> bool:
        return self.has_visited(name) or self.tab_specs[name].is_in_use(self.session)

    def tab(self, name: str) -> Tab:
        if name not in self._tabs:
            self._tabs[name] = self.tab_specs[name].make(self)
        return self._tabs[name]

    def has_visited(self, name: str) -> bool:
        return name in self._tabs

    def notes_on(self, member: Member) -> list[str]:
        return [note for feature in self.session.features if (note := feature.member_note(self.session, member))]
