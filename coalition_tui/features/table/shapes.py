"""The Table: a room's work toward a goal, as every member sees it."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import Annotated, Literal, get_args

from pydantic import AwareDatetime, Field, StringConstraints

from coalition_tui.protocol.shape import Input, Shape
from coalition_tui.protocol.views import Part

NeedKind = Literal["place", "schedule", "budget", "list", "draft", "task"]
NEED_KINDS: tuple[NeedKind, ...] = get_args(NeedKind)
Effort = Literal["low", "medium", "high"]
Layout = Literal["prose", "checklist", "columns", "cards", "agenda"]
Maker = Literal["model", "rules", "agent", "person"]
ResultStatus = Literal["made", "accepted", "returned"]
Phase = Literal["charter", "needs", "begin", "brief", "offers", "times", "plans", "results", "ended"]

SLOT = timedelta(minutes=30)
WAKING_HOURS = range(8, 22)
NeedId = Annotated[str, StringConstraints(pattern=r"^n[1-6]$")]
Line = Annotated[str, StringConstraints(max_length=300)]
Money = Annotated[float, Field(ge=0, le=1e12)]
Minutes = Annotated[int, Field(ge=1, le=10_000)]


class Charter(Shape):
    revision: int
    goal: str
    seats: int
    start: Annotated[date, Field(description="The window's first day. Its grid begins at 00:00 UTC")]
    days: int
    utc_offset: Annotated[int, Field(description="The owner's, in minutes, so that an evening is their evening")] = 0

    @property
    def slots(self) -> int:
        return self.days * 48

    @property
    def zone(self) -> timezone:
        return timezone(timedelta(minutes=self.utc_offset))

    def time_of(self, slot: int) -> datetime:
        return datetime.combine(self.start, time(), UTC) + slot * SLOT


class Seat(Shape):
    member: str
    kind: Literal["person", "helper", "outside"]
    key: Annotated[str | None, Field(description="The Ed25519 key that accepted the charter, in hex")] = None
    agent: Annotated[str | None, Field(description="A person's own hosted agent")] = None
    specialty: NeedKind | None = None

    @property
    def label(self) -> str:
        if self.kind == "person":
            return self.member
        return f"{self.member} (helper agent)" if self.kind == "helper" else f"{self.member} (agent)"


class NewNeed(Input):
    kind: NeedKind
    title: Annotated[str, StringConstraints(min_length=1, max_length=120, pattern=r"\S")]
    search: Annotated[bool, Field(description="A list or draft that asks for something from outside the room")] = False


class Need(Shape):
    id: str
    kind: NeedKind
    title: str
    search: bool = False

    @property
    def wants_search(self) -> bool:
        return self.kind == "place" or (self.search and self.kind in ("list", "draft"))


class Terms(Input):
    need: NeedId
    minutes: Minutes
    effort: Effort = "medium"
    fit: Annotated[int, Field(ge=1, le=3, description="1 if need be, 2 able, 3 keen")] = 2


class Offer(Terms):
    seat: str


class Plan(Shape):
    id: Literal["least-time", "even-load", "best-fit"]
    name: str
    why: str
    tasks: Annotated[dict[str, str], Field(description="From each need to the seat that takes it")]


class BudgetLine(Input):
    label: Line
    amount: Money


class Place(Input):
    name: Line
    url: Annotated[str, StringConstraints(max_length=2000)] = ""
    note: Line = ""


class Content(Input):
    """What a result says. Each kind of need fills its own fields, and any may add `text`."""

    text: Annotated[str, StringConstraints(max_length=20_000)] = ""
    items: Annotated[list[Line], Field(max_length=60)] = []
    lines: Annotated[list[BudgetLine], Field(max_length=60)] = []
    total: Money | None = None
    currency: Annotated[str, StringConstraints(max_length=12)] = ""
    start: AwareDatetime | None = None
    minutes: Minutes | None = None
    places: Annotated[list[Place], Field(max_length=10)] = []

    def texts(self) -> list[str]:
        about_places = (text for place in self.places for text in (place.name, place.url, place.note))
        return [self.text, self.currency, *self.items, *(line.label for line in self.lines), *about_places]


class Result(Shape):
    version: int
    made: Maker
    content: Content
    layout: Layout | None = None
    status: ResultStatus = "made"
    note: Annotated[str, Field(description="The words that it was sent back with, while nobody has met them")] = ""
    editor: Annotated[str | None, Field(description="The person who wrote this version")] = None


class Table(Part):
    id: Annotated[int, Field(description="The seq of its first charter")]
    charter: Charter
    seats: list[Seat] = []
    needs: list[Need] = []
    needs_made: Maker | None = None
    begun: bool = False
    helpers_due: int = 0
    briefed: list[str] = []
    offered: Annotated[list[str], Field(description="The seats that nobody waits on for offers any more")] = []
    offers: list[Offer] = []
    ready: Annotated[dict[str, str], Field(description="Who has free times, with a mark naming their copy")] = {}
    left_out: list[str] = []
    attempt: Annotated[int, Field(description="Counts the comparisons of free times")] = 0
    common: Annotated[list[int] | None, Field(description="The slots in which everyone compared is free")] = None
    without_time: bool = False
    round: int = 1
    plans: list[Plan] = []
    plans_made: Maker | None = None
    votes: dict[str, str] = {}
    rejected: list[dict[str, str]] = []
    tasks: dict[str, str] = {}
    results: dict[str, Result] = {}
    done: list[str] = []
    ended: bool = False

    @property
    def deciders(self) -> list[str]:
        return [seat.member for seat in self.seats if seat.kind == "person"]

    @property
    def compared(self) -> list[str]:
        """The people whose free times count, in the order of the comparison."""
        return [person for person in self.deciders if person not in self.left_out]

    @property
    def open_seats(self) -> int:
        return self.charter.seats - len(self.seats)

    @property
    def needs_a_time(self) -> bool:
        return any(need.kind == "schedule" for need in self.needs) and not (self.common or self.without_time)

    @property
    def unplanned(self) -> list[Need]:
        """The needs that have an offer and nobody on them."""
        return [need for need in self.needs if need.id not in self.tasks and self.offers_on(need.id)]

    @property
    def accepted(self) -> list[Content]:
        return [result.content for result in self.results.values() if result.status == "accepted"]

    @property
    def phase(self) -> Phase:
        if self.ended:
            return "ended"
        if not self.begun:
            if not self.deciders:
                return "charter"
            return "begin" if self.needs else "needs"
        if set(self.deciders) - set(self.briefed):
            return "brief"
        if self.helpers_due or any(seat.member not in self.offered for seat in self.seats):
            return "offers"
        if self.needs_a_time:
            return "times"
        return "plans" if self.unplanned else "results"

    def seat(self, member: str) -> Seat | None:
        """The member's own seat, or that of the person whose agent it is."""
        return next((seat for seat in self.seats if member in (seat.member, seat.agent)), None)

    def helpers(self) -> list[str]:
        return [seat.member for seat in self.seats if seat.kind == "helper"]

    def need(self, need_id: str) -> Need | None:
        return next((need for need in self.needs if need.id == need_id), None)

    def offers_on(self, need_id: str) -> list[Offer]:
        return [offer for offer in self.offers if offer.need == need_id]

    def label(self, member: str) -> str:
        seat = self.seat(member)
        return seat.label if seat else member


class Step(Shape):
    """What one person should do next. With no `action`, it says what they are waiting for."""

    text: str
    action: Literal["goal", "accept", "begin", "brief", "times", "vote", "judge", "done", "offer", "export"] | None = (
        None
    )
    need: str | None = None


class Said(Shape):
    by: Literal["person", "agent"]
    text: str


class Rounds(Shape):
    """A person's turn in a comparison: the rounds so far that they sent or were sent, by number."""

    attempt: int
    order: list[str]
    rounds: dict[int, str]
    next: int


class PrivateTable(Shape):
    """The part of a Table that is for one person alone."""

    questions: list[str] = []
    talk: list[Said] = []
    turn: Rounds | None = None


class PersonalTables(Shape):
    """The Table's fields in a member's own stream."""

    tables: Annotated[dict[str, PrivateTable], Field(description="By room, where they are seated")] = {}


class TableView(Shape):
    table: Table | None
    phase: Phase | None
    next: Step
    to_sign: Annotated[dict[str, str], Field(description="The exact text for `charter` and for each plan's id")]
    private: PrivateTable
