"""What each of the Table's events holds."""

from typing import Any

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.shapes import Layout, Maker, Need, Plan, Result, ResultStatus, Seat, SetAside, Terms
from coalition_tui.protocol.events import Payload


class _WrittenInFull(Payload):
    """A payload whose defaults are stored too."""

    def data(self) -> dict[str, Any]:
        return self.wire()


class Chartered(Charter, _WrittenInFull):
    """The goal was stated or changed."""

    TYPE = "coalition.table.charter"


class Seated(Seat, Payload):
    """A member has taken a seat. Everyone but an outside agent signs the charter."""

    TYPE = "coalition.table.seated"
    revision: int | None = None
    signature: str | None = None


class NeedsSet(_WrittenInFull):
    """The needs were set."""

    TYPE = "coalition.table.needs"
    needs: list[Need]
    made: Maker


class Begun(Payload):
    """The seats were closed, and the work has begun."""

    TYPE = "coalition.table.begun"
    helpers: int
    alone: bool = False


class AgentGiven(Payload):
    """A person was given their own agent."""

    TYPE = "coalition.table.agent"
    person: str
    agent: str


class Briefed(Payload):
    """A person has briefed their agent."""

    TYPE = "coalition.table.briefed"
    person: str


class Offered(_WrittenInFull):
    """A seat has offered to take needs."""

    TYPE = "coalition.table.offers"
    seat: str
    offers: list[Terms]
    last: bool
    """Whether the Table stops waiting for this seat's offers."""


class Withdrawn(Payload):
    """A seat has taken an offer back."""

    TYPE = "coalition.table.withdrawn"
    seat: str
    need: str


class MadeReady(Payload):
    """A person's app has their free times."""

    TYPE = "coalition.table.ready"
    person: str
    mark: str


class LeftOut(Payload):
    """Free times are compared without this person."""

    TYPE = "coalition.table.left_out"
    person: str


class TimesFound(Payload):
    """The common free times were found."""

    TYPE = "coalition.table.times"
    common: list[int] | None
    """None goes on without a time."""


class PlansProposed(Payload):
    """Plans were put to the people."""

    TYPE = "coalition.table.plans"
    plans: list[Plan]
    made: Maker


class Voted(Payload):
    """A person has said yes to a plan."""

    TYPE = "coalition.table.vote"
    person: str
    round: int
    plan: str
    key: str
    signature: str


class Planned(Payload):
    """A plan was agreed."""

    TYPE = "coalition.table.planned"
    tasks: dict[str, str]
    rejected: list[dict[str, str]]


class ResultMade(Result, Payload):
    """A result was handed in."""

    TYPE = "coalition.table.result"
    need: str

    def data(self) -> dict[str, Any]:
        return super().data() | {"layout": self.layout}


class ResultChanged(Payload):
    """A result was judged or laid out. It holds what changed, and nothing else."""

    TYPE = "coalition.table.result.changed"
    need: str
    layout: Layout | None = None
    status: ResultStatus | None = None
    note: str | None = None


class AnswerSetAside(SetAside, Payload):
    """An empty reason takes an earlier one back."""

    TYPE = "coalition.table.set_aside"


class NeedDone(Payload):
    """A need's work is done."""

    TYPE = "coalition.table.done"
    need: str


class Ended(Payload):
    """The Table has ended."""

    TYPE = "coalition.table.ended"
