"""What a Table keeps outside the log. Each is under a key that begins with its room, and ends with the Table."""

from coalition_tui.features.steward.review import Withheld
from coalition_tui.features.table.shapes import Intent, Place, Said, StoppedResult, Wishes
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.records import Record, Records

_TALK_KEPT = 40


class Locker(Record):
    """Under `room/person`: what they told their own agent, and what it told them."""

    KIND = "locker"
    questions: list[str] = []
    answers: dict[str, str] = {}
    wishes: Wishes | None = None
    notes: list[str] = []
    to_confirm: Intent | None = None
    talk: list[Said] = []
    tokens: int = 0

    def hearing(self, *said: Said) -> "Locker":
        return self.replace(talk=[*self.talk, *said][-_TALK_KEPT:])


class HelperKey(Record):
    """Under `room/helper`: the seed of its owner key."""

    KIND = "helper_key"
    seed: str


class Pages(Record):
    """Under `room/need`: its one web search, and the seats that have looked at it."""

    KIND = "pages"
    hits: list[Place] | None = None
    seen_by: list[str] = []


class KeptBack(StoppedResult, Record):
    """Under `room/need`: a model's result that the Steward stopped, and the version that rules made in its place."""

    KIND = "kept_back"
    seat: str
    version: int


class Comparison(Record):
    """Under `room/`: the rounds being relayed, which the host cannot read."""

    KIND = "comparison"
    attempt: int
    order: list[str]
    rounds: list[str] = []


def locker_of(records: Records, room: str, person: str) -> Locker:
    return records.get(Locker, f"{room}/{person}") or Locker()


def pages_of(records: Records, room: str, need: str) -> Pages:
    return records.get(Pages, f"{room}/{need}") or Pages()


def erase(batch: Batch, room: str, person: str | None = None) -> None:
    """Everything of the room's Table, or of one person at it."""
    for shape in (Locker, Withheld, HelperKey, Pages, KeptBack, Comparison):
        for key in batch.records.all(shape, f"{room}/"):
            if person is None or (key == f"{room}/{person}" and shape not in (Pages, KeptBack)):
                batch.remove(shape, key)
                batch.ask_for_scrub()
