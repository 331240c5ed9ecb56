"""What each of the Table's events holds."""

from typing import Any

from coalition_tui.features.table.charter import Charter
from coalition_tui.features.table.shapes import Layout, Maker, Need, Plan, Result, ResultStatus, Seat, SetAside, Terms
from coalition_tui.protocol.events import Payload


class _WrittenInFull(Payload):
    def data(self) -> dict[str, Any]:
        return self.wire()


class Chartered(Charter, _WrittenInFull):
    TYPE = "coalition.table.charter"


class Seated(Seat, Payload):
    """Everyone but an outside agent signs the charter."""

    TYPE = "coalition.table.seated"
    revision: int | None = None
    signature: str | None = None


class NeedsSet(_WrittenInFull):
    TYPE = "coalition.table.needs"
    needs: list[Need]
    made: Maker


class Begun(Payload):
    TYPE = "coalition.table.begun"
    helpers: int


class AgentGiven(Payload):
    TYPE = "coalition.table.agent"
    person: str
    agent: str


class Briefed(Payload):
    TYPE = "coalition.table.briefed"
    person: str


class Offered(_WrittenInFull):
    TYPE = "coalition.table.offers"
    seat: str
    offers: list[Terms]
    last: bool
    """Whether the Table stops waiting for this seat's offers."""


class Withdrawn(Payload):
    TYPE = "coalition.table.withdrawn"
    seat: str
    need: str


class MadeReady(Payload):
    TYPE = "coalition.table.ready"
    person: str
    mark: str


class LeftOut(Payload):
    TYPE = "coalition.table.left_out"
    person: str


class TimesFound(Payload):
    TYPE = "coalition.table.times"
    common: list[int] | None
    """None goes on without a time."""


class PlansProposed(Payload):
    TYPE = "coalition.table.plans"
    plans: list[Plan]
    made: Maker


class Voted(Payload):
    TYPE = "coalition.table.vote"
    person: str
    round: int
    plan: str
    key: str
    signature: str


class Planned(Payload):
    TYPE = "coalition.table.planned"
    tasks: dict[str, str]
    rejected: list[dict[str, str]]


class ResultMade(Result, Payload):
    TYPE = "coalition.table.result"
    need: str

    def data(self) -> dict[str, Any]:
        return super().data() | {"layout": self.layout}


class ResultChanged(Payload):
    """It holds what changed, and nothing else."""

    TYPE = "coalition.table.result.changed"
    need: str
    layout: Layout | None = None
    status: ResultStatus | None = None
    note: str | None = None


class AnswerSetAside(SetAside, Payload):
    """An empty reason takes an earlier one back."""

    TYPE = "coalition.table.set_aside"


class NeedDone(Payload):
    TYPE = "coalition.table.done"
    need: str


class Ended(Payload):
    TYPE = "coalition.table.ended"
