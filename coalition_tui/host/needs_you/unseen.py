"""The mentions and answers that a person has not seen. They can lie on either side of the read mark."""

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.host.records import Record, Records
from coalition_tui.host.work.runs import Answers, answers_for
from coalition_tui.protocol import limits
from coalition_tui.protocol.views import Message
from coalition_tui.store import queries
from coalition_tui.store.database import Database


class Mentions(Record):
    """The mentions that a person has not seen. Under `room/person`."""

    KIND = "mentions"
    passed: list[int] = []
    """Unseen, though the read mark has passed them."""
    seen: list[int] = []
    """Seen, though it has not."""


def mentions_of(records: Records, room: str, person: str) -> Mentions:
    return records.get(Mentions, f"{room}/{person}") or Mentions()


def unseen_mentions(database: Database, room: str, person: str, read: int, known: Mentions) -> list[Message]:
    ahead = queries.mentioning(database, room, person, read, limits.SEQ_MAX)
    seqs = sorted({*known.passed, *ahead} - set(known.seen))[-limits.PAGE_MAX :]
    return [one for one in queries.messages_at(database, room, seqs) if one.author.id != person and not one.deleted]


async def note_reading(host: Host, room: str, person: str, read: int, seen: list[int] | None) -> None:
    """With no list of what was seen, all up to the read mark counts as seen."""
    key = f"{room}/{person}"

    def write(batch: Batch) -> None:
        marks = batch.records.marks(room, person)
        through = max(read, marks.read)
        known = mentions_of(batch.records, room, person)
        now_seen = {*known.seen, *(seen or ())}

        def is_unseen(seq: int) -> bool:
            return seq not in now_seen and (seen is not None or seq > read)

        batch.log(room).flush()
        passed = [*known.passed, *queries.mentioning(batch.database, room, person, marks.read, through)]
        ahead = sorted(seq for seq in now_seen if through < seq <= batch.rooms[room].seq)
        mentions = Mentions(passed=list(filter(is_unseen, passed))[-limits.PAGE_MAX :], seen=ahead[-limits.PAGE_MAX :])
        answers = answers_for(batch.records, room, person)
        if mentions != known:
            batch.put(key, mentions)
        if not all(map(is_unseen, answers)):
            batch.put(key, Answers(seqs=list(filter(is_unseen, answers))))
        if through > marks.read:
            batch.put(key, marks.replace(read=through))

    await host.commits.write(write)
