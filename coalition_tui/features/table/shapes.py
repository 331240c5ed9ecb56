"""The Table: a room's work toward a goal, as every member sees it."""

from collections.abc import Collection
from typing import Annotated, Literal, get_args

from pydantic import AwareDatetime, Field, StringConstraints

from coalition_tui.features.table.charter import Charter, Days, Facts
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Input, Shape, at_most, unless_empty
from coalition_tui.protocol.text import plural
from coalition_tui.protocol.views import Part

NeedKind = Literal["place", "schedule", "budget", "list", "draft", "task"]
NEED_KINDS: tuple[NeedKind, ...] = get_args(NeedKind)
Effort = Literal["low", "medium", "high"]
Layout = Literal["prose", "checklist", "columns", "cards", "agenda"]
Maker = Literal["model", "rules", "agent", "person"]
ResultStatus = Literal["made", "accepted", "returned"]
StepAction = Literal[
    "goal", "accept", "begin", "brief", "times", "vote", "judge", "judge_all", "done", "offer", "export"
]
Phase = Literal["charter", "needs", "begin", "brief", "offers", "times", "plans", "results", "ended"]

MOST_MINUTES = 10_000
TO_DO = "To do: "
NeedId = Annotated[str, StringConstraints(pattern=r"^n[1-6]$")]
Line = Annotated[str, StringConstraints(max_length=300)]
Money = Annotated[float, Field(ge=0, le=1e12)]
NeedIds = Annotated[list[NeedId], at_most(6)]
Minutes = Annotated[int, Field(ge=1, le=MOST_MINUTES)]


class Seat(Shape):
    """A place at the Table, and who is in it."""

    member: str
    kind: Literal["person", "helper", "outside"]
    key: Annotated[str | None, Field(description="The Ed25519 key that accepted the charter, in hex")] = None
    agent: Annotated[str | None, Field(description="A person's own hosted agent")] = None
    specialty: NeedKind | None = None

    @property
    def label(self) -> str:
        if self.kind == "person":
            return self.member
        if self.kind == "helper":
            return f"{self.member} (helper agent)"
        return f"{self.member} (agent)"


class NewNeed(Input):
    """A need as it is proposed."""

    kind: NeedKind
    title: Annotated[str, StringConstraints(min_length=1, max_length=120, pattern=r"\S")]
    search: Annotated[bool, Field(description="A list or draft that asks for something from outside the room")] = False
    after: Annotated[NeedIds, Field(description="The needs whose results it builds on. The first is n1")] = []


class AnsweredNeed(NewNeed):
    """A need with what its owner knows already."""

    answer: Annotated[str, StringConstraints(max_length=2000), unless_empty("Its result is made from this")] = ""


class Proposal(Shape):
    """What was read out of a goal. None of it counts until it is in a charter that people sign."""

    facts: Facts = Facts()
    needs: Annotated[list[AnsweredNeed], Field(description="Empty if the goal does not tell what it takes")] = []
    time_zone: Annotated[str | None, unless_empty("If the goal names one")] = None
    asks_days: bool = False
    asks_money: bool = False
    made: Literal["model", "rules"] = "rules"
    set_aside: Annotated[str, Field(description="Why a model's reading was not used")] = ""


class Need(Shape):
    """One piece of work that the goal takes."""

    id: str
    kind: NeedKind
    title: str
    search: bool = False
    after: Annotated[list[str], unless_empty("It waits until the results of these needs are accepted")] = []
    answer: Annotated[str, unless_empty("What the owner knew of it from the start")] = ""

    @property
    def wants_search(self) -> bool:
        if self.answer:
            return False
        return self.kind == "place" or (self.search and self.kind in ("list", "draft"))


class Terms(Input):
    """On what terms a seat would take a need."""

    need: NeedId
    minutes: Minutes
    effort: Effort = "medium"
    fit: Annotated[int, Field(ge=1, le=3, description="1 if need be, 2 able, 3 keen")] = 2


class Offer(Terms):
    """A seat's terms for a need."""

    seat: str


class Plan(Shape):
    """One way to share the needs among the seats."""

    id: Literal["least-time", "even-load", "best-fit"]
    name: str
    why: str
    tasks: Annotated[dict[str, str], Field(description="From each need to the seat that takes it")]
    leaves_out: Annotated[list[str], unless_empty("The needs that nobody has offered on")] = []


class BudgetLine(Input):
    """One cost."""

    label: Line
    amount: Money


class Place(Input):
    """A place that the search has found."""

    name: Line
    url: Annotated[str, StringConstraints(max_length=2000)] = ""
    note: Line = ""


class Content(Input):
    """What a result says. Each kind of need fills its own fields, and any may add `text`."""

    text: Annotated[str, StringConstraints(max_length=20_000)] = ""
    items: Annotated[list[Line], at_most(60)] = []
    lines: Annotated[list[BudgetLine], at_most(60)] = []
    total: Money | None = None
    currency: Annotated[str, StringConstraints(max_length=12)] = ""
    start: AwareDatetime | None = None
    minutes: Minutes | None = None
    days: Annotated[Days | None, unless_empty("Whole days from the day of `start`, in place of minutes")] = None
    places: Annotated[list[Place], at_most(10)] = []

    def texts(self) -> list[str]:
        about_places = (text for place in self.places for text in (place.name, place.url, place.note))
        return [self.text, self.currency, *self.items, *(line.label for line in self.lines), *about_places]


class Result(Shape):
    """What was handed in for a need, and whether it is accepted."""

    version: int
    made: Maker
    content: Content
    layout: Layout | None = None
    status: ResultStatus = "made"
    note: Annotated[str, Field(description="The words that it was sent back with, while nobody has met them")] = ""
    editor: Annotated[str | None, Field(description="The person who wrote this version")] = None
    outdated_by: Annotated[list[str], unless_empty("The needs that it builds on, and that have changed since")] = []

    @property
    def is_left_to_do(self) -> bool:
        """Plain rules say so of work that they cannot do, and invent nothing."""
        return self.made == "rules" and self.content.text.startswith(TO_DO)


class SetAside(Shape):
    """A model's answer that plain rules had to replace."""

    step: str
    need: str | None = None
    reason: str


class Table(Part):
    """A room's Table."""

    id: Annotated[int, Field(description="The seq of its first charter")]
    charter: Charter
    seats: list[Seat] = []
    needs: list[Need] = []
    needs_made: Maker | None = None
    begun: bool = False
    alone: Annotated[bool, unless_empty("One person has every need, so there is no brief, offer or vote")] = False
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
    set_aside: list[SetAside] = []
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
    def has_schedule(self) -> bool:
        return any(need.kind == "schedule" for need in self.needs)

    @property
    def lacks_days(self) -> bool:
        return self.has_schedule and self.charter.start is None

    @property
    def needs_a_time(self) -> bool:
        return self.has_schedule and not (self.common or self.without_time)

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
            if self.needs:
                return "begin"
            return "needs"
        if set(self.deciders) - set(self.briefed):
            return "brief"
        if self.helpers_due or any(seat.member not in self.offered for seat in self.seats):
            return "offers"
        if self.needs_a_time:
            return "times"
        if self.unplanned:
            return "plans"
        return "results"

    def seat(self, member: str) -> Seat | None:
        """The member's own seat, or that of the person whose agent it is."""
        return next((seat for seat in self.seats if member in (seat.member, seat.agent)), None)

    def helpers(self) -> list[str]:
        return [seat.member for seat in self.seats if seat.kind == "helper"]

    def need(self, need_id: str) -> Need | None:
        return next((need for need in self.needs if need.id == need_id), None)

    def titles(self, need_ids: Collection[str]) -> str:
        return ", ".join(f'"{need.title}"' for need in self.needs if need.id in need_ids)

    def is_accepted(self, need_id: str) -> bool:
        return need_id in self.results and self.results[need_id].status == "accepted"

    def awaited_by(self, need: Need) -> list[str]:
        """Someone who is alone is shown all the results at once."""
        if self.alone:
            return [other for other in need.after if other not in self.results]
        return [other for other in need.after if not self.is_accepted(other)]

    def is_due(self, need: Need) -> bool:
        """Whether its assignee has a result to make now."""
        result = self.results.get(need.id)
        is_made_anew = self.alone and result is not None and result.made == "rules" and bool(result.outdated_by)
        lacks_result = result is None or result.status == "returned" or is_made_anew
        return need.id in self.tasks and lacks_result and not self.awaited_by(need)

    def offers_on(self, need_id: str) -> list[Offer]:
        return [offer for offer in self.offers if offer.need == need_id]

    def label(self, member: str) -> str:
        seat = self.seat(member)
        if seat:
            return seat.label
        return member


class Step(Shape):
    """What one person should do next. With no `action`, it says what they are waiting for."""

    text: str
    action: StepAction | None = None
    need: str | None = None


class Said(Shape):
    """One line of a person's private talk with their agent."""

    by: Literal["person", "agent"]
    text: str


class Wishes(Input):
    """The fields of a person's brief. Their agent's offers stay within them."""

    take: Annotated[NeedIds, Field(description="The needs that I would take")] = []
    refuse: Annotated[NeedIds, Field(description="The needs that I would not")] = []
    minutes: Annotated[int | None, Field(ge=0, le=100_000, description="My minutes, in all")] = None


class Intent(Shape):
    """What a private word would change in the room. Nothing changes until its person confirms it."""

    id: str
    withdraw: list[str] = []
    tell_room: str = ""

    def in_words(self, table: Table) -> str:
        if self.withdraw:
            deeds = [f"take back your offer on {table.titles(self.withdraw)}"]
        else:
            deeds = []
        if self.tell_room:
            deeds.append(f'tell the room: "{self.tell_room}"')
        return ", and ".join(deeds) + "."


class StoppedResult(Shape):
    """What a model made, and the Steward kept from the room."""

    reason: str
    content: Content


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
    to_confirm: Intent | None = None
    stopped: Annotated[dict[str, StoppedResult], Field(description="By need")] = {}


class PersonalTables(Shape):
    """The Table's fields in a member's own stream."""

    tables: Annotated[dict[str, PrivateTable], Field(description="By room, where they are seated")] = {}
    helpers_agents: Annotated[dict[str, str], unless_empty("By room, the coding agent that its helpers ask")] = {}


class EarlierTables(Shape):
    """Those that had results when another took their place. The first is number 1."""

    tables: list[Table]

    def numbered(self, number: int) -> Table:
        if not 1 <= number <= len(self.tables):
            count = plural(len(self.tables), "earlier Table")
            raise CoalitionError("not_found", f"There is no earlier Table {number}. This room has {count}.")
        return self.tables[number - 1]


class TableView(Shape):
    """A Table as one person sees it."""

    table: Table | None
    phase: Phase | None
    next: Step
    to_sign: Annotated[dict[str, str], Field(description="The exact text for `charter` and for each plan's id")]
    private: PrivateTable
