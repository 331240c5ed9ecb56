"""What can be asked of a Table. `SetCharter` and those in `BY_ROUTE` are for members. Only the host makes others."""

from typing import Annotated

from pydantic import Field, StringConstraints

from coalition_tui.features.table.charter import Days, Facts, ZoneName
from coalition_tui.features.table.shapes import AnsweredNeed, Content, Layout, Maker, NeedId, NeedKind, Plan, Terms
from coalition_tui.protocol.commands import Command, Sentence, Seq, Worded
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import at_most

MOST_SEATS = 12


class TableCommand(Command):
    """The base of every command to a Table."""


class Signed(TableCommand):
    """A command that bears its person's signature."""

    key: Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$"), Field(description="Ed25519, in hex")]
    signature: Annotated[str, StringConstraints(pattern="^[0-9a-f]{128}$")]


class SetCharter(Facts, TableCommand, Worded):
    """State the goal, or change it. A change starts the Table again, and every yes must be given anew.

    A fact that is not sent is proposed from the goal, by libraries. One that is sent as null stays open.
    """

    goal: Sentence
    seats: Annotated[int, Field(ge=1, le=MOST_SEATS)] = 3
    days: Annotated[Days, Field(description="How many days to look in")] = 7
    time_zone: Annotated[ZoneName | None, Field(description="Its name, such as Europe/Berlin")] = None
    utc_offset: Annotated[int, Field(ge=-14 * 60, le=14 * 60, description="In minutes, where no zone is named")] = 0

    def words(self) -> list[str]:
        return [self.goal, *self.constraints, *filter(None, [self.town])]


class AcceptCharter(Signed):
    """Take a seat by signing this revision of the charter."""

    revision: Seq


class SeatHelper(AcceptCharter):
    """Seat a hosted helper."""

    specialty: NeedKind


class SetNeeds(TableCommand, Worded):
    """Correct the needs, before the Table begins."""

    needs: Annotated[list[AnsweredNeed], at_most(6, min_length=1)]

    def words(self) -> list[str]:
        return [text for need in self.needs for text in (need.title, need.answer) if text]


class ReadNeeds(SetNeeds):
    """Set the needs that were read from the goal."""

    revision: int
    made: Maker


class Begin(TableCommand):
    """Close the seats to people. `agents` are outside agents to seat; helpers can fill the rest."""

    helpers: bool = False
    agents: Annotated[list[Id], at_most(12)] = []
    alone: Annotated[
        bool, Field(description="The only seated person takes every need, and is free on all its days")
    ] = False


class GiveAgent(TableCommand):
    """Give a person their own hosted agent."""

    person: str
    agent: str


class FinishBrief(TableCommand):
    """Say that your brief is complete."""


class MakeOffer(Terms, TableCommand):
    """Offer to take a need."""

    def words(self) -> list[str]:
        return []


class MakeOffers(TableCommand):
    """Make all of a seat's offers at once."""

    offers: list[Terms]

    def words(self) -> list[str] | None:
        if self.offers:
            return []
        return None


class Ready(TableCommand):
    """Say that your app has your free times. `mark` names that copy of them, and tells nothing about it."""

    mark: Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]


class LeaveOut(TableCommand):
    """Compare free times without this person."""

    person: Id


class PublishTimes(TableCommand):
    """Tell the Table the times that everyone has free."""

    attempt: int
    common: list[int]


class GoOn(TableCommand):
    """Stop waiting for briefs, for offers, or for a common time."""


class ProposePlans(TableCommand):
    """Put this round's plans to the people."""

    round: int
    plans: list[Plan]
    made: Maker

    def words(self) -> list[str]:
        return [text for plan in self.plans for text in (plan.name, plan.why)]


class Vote(Signed):
    """Say yes to one plan of this round."""

    round: Seq
    plan: Annotated[str, StringConstraints(max_length=20)]


class Decline(TableCommand):
    """Say no to this round's plans. The needs named, or all of theirs, are planned again."""

    round: Seq
    needs: Annotated[list[NeedId], at_most(6)] = []


class Withdraw(TableCommand):
    """Take back your offer on a need, even after it was planned."""

    need: NeedId


class SubmitResult(TableCommand, Worded):
    """Hand in a need's result. A decider can also rewrite one that is not accepted yet."""

    need: NeedId
    content: Content

    def words(self) -> list[str]:
        return self.content.texts()


class MakeResult(SubmitResult):
    """Hand in a result that the host has made."""

    version: int
    made: Maker


class LayOut(TableCommand):
    """Choose how a result is shown."""

    need: str
    version: int
    layout: Layout


class Judge(TableCommand, Worded):
    """Accept this version of a result or, with a `note`, send it back."""

    need: NeedId
    version: Seq
    note: Sentence | None = None

    def words(self) -> list[str] | None:
        if self.note:
            return [self.note]
        return None


class Reopen(TableCommand):
    """Take back the acceptance of a result, so that it can be changed."""

    need: NeedId


class NoteSetAside(TableCommand):
    """With no reason, the model's answer at this step was used."""

    step: str
    need: str | None
    reason: str


class MarkDone(TableCommand):
    """Say that your own accepted work is done."""

    need: NeedId


class EndTable(TableCommand):
    """End the Table and erase its lockers. The results stay."""


BY_ROUTE: dict[str, type[TableCommand]] = {
    "accept": AcceptCharter,
    "needs": SetNeeds,
    "begin": Begin,
    "offer": MakeOffer,
    "ready": Ready,
    "leave-out": LeaveOut,
    "go-on": GoOn,
    "vote": Vote,
    "decline": Decline,
    "withdraw": Withdraw,
    "result": SubmitResult,
    "judge": Judge,
    "reopen": Reopen,
    "done": MarkDone,
    "end": EndTable,
}
