"""What the hosted agent in a seat does before there is a plan: the brief, the offers and the search."""

from functools import partial
from typing import Annotated

from pydantic import StringConstraints

from coalition_tui.features.table.commands import MakeOffers
from coalition_tui.features.table.host.records import Locker, locker_of, pages_of
from coalition_tui.features.table.host.search import WebSearch
from coalition_tui.features.table.host.step_runner import Question, StepRunner
from coalition_tui.features.table.rules import brief
from coalition_tui.features.table.rules.checks import begun_seat, open_table
from coalition_tui.features.table.shapes import Maker, Need, Said, Seat, Terms, Wishes
from coalition_tui.host.commit.batch import Batch
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Input, at_most


class Brief(Input):
    """The questions that a model would put to its person."""

    questions: Annotated[
        list[Annotated[str, StringConstraints(min_length=3, max_length=200)]], at_most(3, min_length=1)
    ]


class Offers(Input):
    """The offers that a model would make for its seat."""

    offers: Annotated[list[Terms], at_most(6)]


def agent_of(seat: Seat) -> str:
    return seat.agent or seat.member


def open_locker(batch: Batch, room: str, person: str) -> Locker:
    """A locker to write to. This refuses once the Table has ended, so nothing is written after the erasing."""
    begun_seat(open_table(batch.rooms[room]), person)
    return locker_of(batch.records, room, person)


async def ask_brief(steps: StepRunner, seat: Seat) -> None:
    def keep(batch: Batch, questions: list[str]) -> None:
        batch.put(
            f"{steps.room_id}/{seat.member}",
            open_locker(batch, steps.room_id, seat.member).replace(questions=questions),
        )

    question = Question(
        "brief",
        Brief,
        "You are one person's own agent. A form asks them which needs they would take, which not, and their minutes. "
        "Ask one or two short questions about what else would help you offer for them. Do not ask when they are free.",
        steps.about(),
        lambda: Brief(questions=brief.QUESTIONS),
        tell_in_private=partial(_tell_person, steps, seat),
    )

    async def use(answer: Brief, made: Maker) -> None:
        await steps.host.commits.write(lambda batch: keep(batch, answer.questions))

    await steps.work(agent_of(seat), question, use)


async def make_offers(steps: StepRunner, seat: Seat) -> None:
    """The one step that reads a brief. Only numbers come out of it."""
    needs = steps.table.needs
    locker = locker_of(steps.host.records, steps.room_id, seat.member)
    wishes = locker.wishes or brief.wishes_in(needs, locker.answers)
    allowed = [need.id for need in needs if seat.specialty in (None, need.kind) and need.id not in wishes.refuse]

    def check(answer: Offers) -> None:
        named = [terms.need for terms in answer.offers]
        if set(named) - set(allowed) or len(set(named)) < len(named):
            raise ValueError(f"Offer at most once on each of these, and on no other: {', '.join(allowed)}.")
        if wishes.minutes is not None and sum(terms.minutes for terms in answer.offers) > wishes.minutes:
            raise ValueError(f"The offers must not add up to more than {wishes.minutes} minutes.")
        if left_out := [need for need in wishes.take if need in allowed and need not in named and wishes.minutes != 0]:
            raise ValueError(f"Offer on each need that your person would take: {', '.join(left_out)}.")

    def by_rules() -> Offers:
        if seat.specialty:
            return Offers(offers=brief.helper_offers(needs, seat.specialty))
        return Offers(offers=brief.person_offers(needs, wishes))

    async def publish(answer: Offers, made: Maker) -> None:
        await steps.host.run(steps.caller(agent_of(seat)), steps.room_id, MakeOffers(offers=answer.offers))
        if locker.answers or wishes != Wishes():
            await _tell_person(steps, seat, _understood(needs, answer.offers))

    if seat.specialty:
        whose = "You are a helper agent: offer on every need that you may."
    else:
        whose = "Offer for your person."
    facts = {**steps.about(), "may_offer_on": allowed, "your_person_said": {**wishes.given(), **locker.answers}}
    instructions = f"{whose} Give the minutes and effort that each need would take, and stay within what was said."
    tell = partial(_tell_person, steps, seat) if seat.kind == "person" else None
    question = Question("offer", Offers, instructions, facts, by_rules, check, tell_in_private=tell)
    await steps.work(agent_of(seat), question, publish)


def _understood(needs: list[Need], offers: list[Terms]) -> str:
    """So that the person sees a misreading of their answers."""
    titles = {need.id: need.title for need in needs}
    offered = ", ".join(f'"{titles[terms.need]}" ({terms.minutes} min)' for terms in offers) or "nothing"
    return f"From your answers I offered on {offered}. You can offer more yourself, or take one back."


async def _tell_person(steps: StepRunner, seat: Seat, text: str) -> None:
    await steps.host.commits.write(lambda batch: _tell(batch, steps, seat, text))


def _tell(batch: Batch, steps: StepRunner, seat: Seat, text: str) -> None:
    locker = open_locker(batch, steps.room_id, seat.member)
    if seat.kind == "person":
        batch.put(f"{steps.room_id}/{seat.member}", locker.hearing(Said(by="agent", text=text)))


async def look_for_place(steps: StepRunner, search: WebSearch, seat: Seat, need: Need) -> None:
    try:
        hits = await search.pages_for(steps.room_id, steps.table, need, agent_of(seat))
        found = "".join(f"\n- {hit.name} {hit.url}" for hit in hits[:5]) or " nothing."
        report = f'For "{need.title}" I searched the web and found:{found}'
    except CoalitionError as error:
        if error.code not in ("search_failed", "stopped"):
            raise
        report = f'For "{need.title}" I could not search the web: {error.message.rstrip(".")}.'

    def tell(batch: Batch) -> None:
        _tell(batch, steps, seat, report)
        pages = pages_of(batch.records, steps.room_id, need.id)
        batch.put(f"{steps.room_id}/{need.id}", pages.replace(seen_by=[*pages.seen_by, seat.member]))

    await steps.host.commits.write(tell)
