"""Which orders a runner has taken, and which of its runs failed. A run may have had effects, so none is repeated
unless its owner asks."""

from collections.abc import Collection, Iterator

from coalition_tui.host.access.tokens import own_agent
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import execute
from coalition_tui.host.host import Host
from coalition_tui.host.records import Record, Records
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.masking import masked
from coalition_tui.protocol.reporting.runs import Failure, Finish, Run, RunEnd, Runs
from coalition_tui.protocol.views import Room

_FAILURES_KEPT = 10
_FINISHES_KEPT = 10
_ANSWERS_KEPT = 20


class RunsRecord(Runs, Record):
    """An agent's runs, as they are stored. Under `room/agent`."""

    KIND = "runs"


class Answers(Record):
    """Under `room/person`: the messages with which turns on that person's steering ended."""

    KIND = "answers"
    seqs: list[int] = []


def answers_for(records: Records, room: str, person: str) -> list[int]:
    return (records.get(Answers, f"{room}/{person}") or Answers()).seqs


def runs_of(records: Records, room: str, agent: str) -> RunsRecord:
    return records.get(RunsRecord, f"{room}/{agent}") or RunsRecord()


def failures_of(records: Records, room: Room, owner: str) -> Iterator[tuple[str, Failure]]:
    """The failed runs of a person's agents that they have not had run again."""
    for member in room.members:
        if member.owner == owner and (runs := records.get(RunsRecord, f"{room.id}/{member.id}")):
            yield from ((member.id, failure) for failure in runs.failures)


def _store(batch: Batch, room: str, agent: str, runs: Runs) -> None:
    batch.put(f"{room}/{agent}", RunsRecord(**dict(runs)))


async def begin(host: Host, caller: Caller, room: str, run: Run) -> None:
    def work(batch: Batch) -> None:
        runs = runs_of(batch.records, room, caller.id)
        still_failed = [failure for failure in runs.failures if not set(failure.orders) <= set(run.orders)]
        still_asked = [order for order in runs.retry if order not in run.orders]
        _store(batch, room, caller.id, runs.replace(current=run, failures=still_failed, retry=still_asked))

    await host.write(caller, work)


async def end(host: Host, caller: Caller, room: str, how: RunEnd) -> None:
    def work(batch: Batch) -> None:
        runs: Runs = runs_of(batch.records, room, caller.id)
        run = runs.current
        if run is None:  # The runner did not hear the first answer.
            return
        if how.started:
            paused = [order for order in runs.paused if order not in run.orders]
            if how.paused:
                paused += run.orders
            runs = runs.replace(taken=max(runs.taken, run.through), paused=paused)
        if how.failure:
            failure = Failure(orders=run.orders, reason=how.failure, words=masked(how.words), at=batch.now)
            runs = runs.replace(failures=[*runs.failures, failure][-_FAILURES_KEPT:])
        elif not how.dropped:
            finish = Finish(order=run.orders[-1], answer=how.answer, at=batch.now)
            runs = runs.replace(finished=[*runs.finished, finish][-_FINISHES_KEPT:])
        _store(batch, room, caller.id, runs.replace(current=None))
        if how.answer:
            note_answer(batch, room, caller.id, run.orders, how.answer)

    await host.write(caller, work)


def note_answer(batch: Batch, room: str, agent: str, orders: list[int], answer: int) -> None:
    """Tell each person whose steering the turn was about."""
    log = batch.log(room)
    message = log.message(answer)
    if message is None or message.author.id != agent:
        return
    steering = [order for order in map(log.message, orders) if order and order.is_steering]
    for person in {order.author.id for order in steering}:
        seqs = [*answers_for(batch.records, room, person), answer]
        batch.put(f"{room}/{person}", Answers(seqs=seqs[-_ANSWERS_KEPT:]))


def forget_answer(batch: Batch, room: str, answer: int) -> None:
    for key, answers in batch.records.all(Answers, f"{room}/").items():
        if answer in answers.seqs:
            batch.put(key, Answers(seqs=[seq for seq in answers.seqs if seq != answer]))


def forget_failures(batch: Batch, room: str, agent: str, orders: Collection[int]) -> None:
    """Those of the runs that had one of these orders."""
    runs = runs_of(batch.records, room, agent)
    others = [failure for failure in runs.failures if set(failure.orders).isdisjoint(orders)]
    if others != runs.failures:
        _store(batch, room, agent, runs.replace(failures=others))


async def retry(host: Host, caller: Caller, room: str, agent: str, order: int | None) -> None:
    own_agent(host.records, caller, agent, "have its order run again")

    def work(batch: Batch) -> None:
        runs = runs_of(batch.records, room, agent)
        matching = [failure for failure in runs.failures if order is None or order in failure.orders]
        if not matching:
            raise CoalitionError("not_found", f"{agent} has no failed run in {room} to run again.")
        for feature in batch.rulebook.hooks:
            if command := feature.instead_of_a_retry(batch.rooms[room], matching[-1].orders):
                execute(batch, caller, room, command)
                return
        others = [failure for failure in runs.failures if failure is not matching[-1]]
        _store(batch, room, agent, runs.replace(failures=others, retry=sorted({*runs.retry, *matching[-1].orders})))

    await host.write(caller, work)
