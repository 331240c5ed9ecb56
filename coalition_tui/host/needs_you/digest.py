"""The digest of a room. Code builds it from the log and the records, and no model is asked."""

from collections.abc import Iterator

from coalition_tui.host.host import Host
from coalition_tui.host.needs_you.own_agents import order_in_words
from coalition_tui.host.needs_you.unseen import mentions_of, unseen_mentions
from coalition_tui.host.work.runs import runs_of
from coalition_tui.host.work_records import work_of
from coalition_tui.protocol import limits
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.digest import Digest, DigestLine
from coalition_tui.protocol.events import Event, payload_as
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.parsing.questions import closing_question
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message, Room
from coalition_tui.store import queries
from coalition_tui.store.database import Database

_WORDS = 200
_CLAIM_EVENTS = (p.Claimed.TYPE, p.Released.TYPE)


async def digest_of(host: Host, room: Room, person: str, after: int | None) -> Digest:
    records = host.records
    read = records.marks(room.id, person).read
    since = read if after is None else after
    agents = [member.id for member in room.members if member.kind == "agent"]
    me = room.member(person)
    first_lines = [line for feature in host.features if me for line in feature.digest(me, room, since)]

    def build(database: Database) -> Digest:
        mentions = unseen_mentions(
            database, room.id, person, since, mentions_of(records, room.id, person).replace(seen=[])
        )
        lines = [_mention_line(message, person) for message in mentions]
        mentioning = {message.seq for message in mentions}
        last = {message.author.id: message for message in queries.last_words(database, room.id, since)}
        for agent in agents:
            work = work_of(records, room.id, agent)
            message = last.get(agent)
            if message is None and _was_cut_off(host, room.id, agent):
                continue
            text = _conclusion(message) if message else "has said nothing new"
            state = work.state if work else None
            seq = message.seq if message else None
            asks = message and seq not in mentioning and _asks(database, room.id, message, person)
            lines.append(
                DigestLine(kind="for you" if asks else "last word", member=agent, text=text, seq=seq, state=state)
            )
        began = next((Event.model_validate_json(one).at for one in queries.events(database, room.id, since - 1, 1)), "")
        for agent in agents:
            lines += _turn_lines(host, database, room.id, agent, began)
        lines += _claim_lines(queries.events_of(database, room.id, _CLAIM_EVENTS, since, limits.PAGE_MAX))
        told = {line.seq for line in first_lines}
        others = [line for line in lines if line.kind not in ("finished", "failed") or line.seq not in told]
        unread = queries.unread_count(database, room.id, person, since)
        return Digest(messages=unread, lines=[*first_lines, *sorted(others, key=_rank)])

    return await host.commits.read(build)


def _rank(line: DigestLine) -> int:
    """First what waits for the person, and last the agents that have said nothing."""
    if line.kind == "last word" and line.seq is None:
        return 3
    return {"for you": 0, "failed": 1, "cut off": 1}.get(line.kind, 2)


def _asks(database: Database, room: str, message: Message, person: str) -> bool:
    """Whether it answers the person, and ends in a question."""
    if message.reply_to:
        parent = queries.message(database, room, message.reply_to)
    else:
        parent = None
    return parent is not None and parent.author.id == person and bool(closing_question(message.text))


def _conclusion(message: Message) -> str:
    """Its last line of words."""
    lines = [line for line in message.text.split("\n") if line.strip("`~ \r")]
    if lines:
        return one_line(lines[-1], _WORDS)
    return "(deleted)"


def _mention_line(message: Message, person: str) -> DigestLine:
    lines = (
        line for line in message.text.split("\n") if any(f"@{name}" in line.lower() for name in (person, EVERYONE))
    )
    text = one_line(next(lines, message.text), _WORDS)
    return DigestLine(kind="for you", member=message.author.id, text=text, seq=message.seq)


def _was_cut_off(host: Host, room: str, agent: str) -> bool:
    work = work_of(host.records, room, agent)
    has_an_open_run = runs_of(host.records, room, agent).current is not None
    return work is not None and work.state == "stopped" and (work.was_cut_off or has_an_open_run)


def _turn_lines(host: Host, database: Database, room: str, agent: str, began: str) -> Iterator[DigestLine]:
    def order(seq: int) -> str:
        return order_in_words(queries.message(database, room, seq))

    runs = runs_of(host.records, room, agent)
    if _was_cut_off(host, room, agent):
        seq = runs.current.orders[-1] if runs.current else None
        yield DigestLine(kind="cut off", member=agent, text=order(seq) if seq else "a private turn", seq=seq)
    for failure in runs.failures:
        if failure.at >= began:
            text = f"{order(failure.orders[-1])}: {failure.reason}"
            yield DigestLine(kind="failed", member=agent, text=text, seq=failure.orders[-1])
    for finish in runs.finished:
        if finish.at >= began:
            yield DigestLine(kind="finished", member=agent, text=order(finish.order), seq=finish.answer or finish.order)


def _claim_lines(events: list[Event]) -> Iterator[DigestLine]:
    """A claim that is only renewed has no second line."""
    holders: dict[str, str] = {}
    for event in events:
        if (claim := payload_as(event, p.Claimed)) and holders.get(claim.name) != claim.holder:
            holders[claim.name] = claim.holder
            yield DigestLine(kind="claimed", member=claim.holder, text=one_line(claim.name))
        elif released := payload_as(event, p.Released):
            yield DigestLine(
                kind="released", member=holders.pop(released.name, event.author.id), text=one_line(released.name)
            )
