"""What a person says to their own agent. It leaves no trace in the room until they confirm what it leads to."""

import re
import secrets
from contextlib import suppress
from typing import Annotated

from pydantic import Field, StringConstraints

from coalition_tui.features.steward.review import Confidences, objection
from coalition_tui.features.table.commands import FinishBrief, Withdraw
from coalition_tui.features.table.host.confidences import confidences
from coalition_tui.features.table.host.records import Locker
from coalition_tui.features.table.host.seat_work import agent_of, open_locker
from coalition_tui.features.table.host.step_runner import StepRunner
from coalition_tui.features.table.rules.brief import needs_listed
from coalition_tui.features.table.rules.checks import begun_seat, expect, find_need
from coalition_tui.features.table.shapes import Intent, Line, NeedIds, Said, Seat, Table, Wishes
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import execute
from coalition_tui.host.live.call_recorder import CallFailed, Observation
from coalition_tui.protocol.commands import SendMessage
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Input, at_most
from coalition_tui.room.prompts import quoted_line

# The two sentences that need no model.
_TELL_THE_ROOM = re.compile(r"(?:please )?tell (?:the room|everyone|the others)(?: that\b|:|,)?\s+(.+)", re.I | re.S)
_CANNOT_DO = re.compile(r"I can(?:['’]?t| ?not) do (.+?)(?: after all)?(?:[.,;!].*)?", re.I | re.S)
_NOTES_KEPT = 40
_INSTRUCTIONS = (
    "You are one person's own agent, and they said this to you in private. Reply in a sentence or two. List in "
    "cannot_do the needs that they now say they cannot do. Set tell_room only if they ask you to tell the others "
    "something, and leave their private reasons out of it. They will be asked to confirm both."
)

_Words = Annotated[str, StringConstraints(max_length=1000)]


class Answers(Wishes):
    """A person's brief to their own agent."""

    words: Annotated[_Words, Field(description="Anything else that your agent should know")] = ""
    answers: Annotated[list[_Words], at_most(3, description="To your agent's questions, in order")] = []


class Meaning(Input):
    """What a model takes a person's private words to mean."""

    reply: Line
    cannot_do: NeedIds = []
    tell_room: Line = ""


async def answer_brief(steps: StepRunner, caller: Caller, brief: Answers) -> None:
    wishes = Wishes(**brief.model_dump(include=set(Wishes.model_fields)))

    def work(batch: Batch) -> None:
        execute(batch, caller, steps.room_id, FinishBrief())
        _check_wishes(steps.table, wishes)
        locker = open_locker(batch, steps.room_id, caller.id)
        if any(answer.strip() for answer in brief.answers[len(locker.questions) :]):
            raise CoalitionError("invalid", f"There are {len(locker.questions)} questions, and more answers.")
        asked = [*zip(locker.questions, brief.answers, strict=False), ("Anything else?", brief.words)]
        answers = locker.answers | {question: answer for question, answer in asked if answer.strip()}
        has_fields = wishes != Wishes()
        batch.put(
            f"{steps.room_id}/{caller.id}", locker.replace(answers=answers, wishes=wishes if has_fields else None)
        )

    await steps.host.write(caller, work)


def _check_wishes(table: Table, wishes: Wishes) -> None:
    for need in (*wishes.take, *wishes.refuse):
        find_need(table, need)
    if both := set(wishes.take) & set(wishes.refuse):
        raise CoalitionError("invalid", f"You would both take and not take {table.titles(both)}.")


def _own_seat(steps: StepRunner, caller: Caller) -> Seat:
    seat = begun_seat(steps.table, caller.id)
    if seat.kind != "person" or seat.agent is None or seat.member != caller.id:
        raise CoalitionError("forbidden", "Only a seated person has an agent of their own, once the Table has begun.")
    return seat


async def hear(steps: StepRunner, caller: Caller, text: str) -> tuple[str, Intent | None]:
    """The agent's reply to one private sentence, and what it would do about it."""
    seat = _own_seat(steps, caller)
    pass_on = _TELL_THE_ROOM.fullmatch(text.strip())
    spent = Observation("")

    def note(batch: Batch) -> Locker:
        locker = open_locker(batch, steps.room_id, caller.id).hearing(Said(by="person", text=text))
        # Words that the person asks to have passed on are no secret.
        if pass_on:
            locker = locker
        else:
            locker = locker.replace(notes=[*locker.notes, text][-_NOTES_KEPT:])
        batch.put(f"{steps.room_id}/{caller.id}", locker)
        return locker

    locker = await steps.host.write(caller, note)
    if pass_on:
        meaning = Meaning(reply="").replace(tell_room=pass_on[1])
    else:
        meaning = await _meaning(steps, locker, text, spent)
    reply, intent = _intent_of(steps, seat, meaning)

    def answer(batch: Batch) -> None:
        now = open_locker(batch, steps.room_id, caller.id).hearing(Said(by="agent", text=reply))
        batch.put(f"{steps.room_id}/{caller.id}", now.replace(tokens=now.tokens + spent.tokens, to_confirm=intent))

    await steps.host.commits.write(answer)
    return reply, intent


async def _meaning(steps: StepRunner, locker: Locker, text: str, spent: Observation) -> Meaning:
    if steps.model.available and locker.tokens < steps.host.settings.private_budget:
        facts = {**steps.about(), "earlier": [said.wire() for said in locker.talk[-7:-1]], "they_say": text}
        with suppress(CallFailed):
            return await steps.model.ask(spent, Meaning, _INSTRUCTIONS, quoted_line(facts))
    cannot = _CANNOT_DO.fullmatch(text.strip())
    if cannot and (needs := needs_listed(steps.table.needs, cannot[1])):
        return Meaning(reply="", cannot_do=needs)
    known = 'By plain rules I act only on "I can\'t do" with a need\'s name, and on "tell the room".'
    return Meaning(reply=f"Noted, and it stays private. {known}")


def _intent_of(steps: StepRunner, seat: Seat, meaning: Meaning) -> tuple[str, Intent | None]:
    table = steps.table
    offered = {offer.need for offer in table.offers if offer.seat == seat.member} - set(table.done)
    withdraw = sorted(offered & set(meaning.cannot_do))
    message = meaning.tell_room.strip()
    said = [meaning.reply]
    if no_offer := table.titles(set(meaning.cannot_do) - offered):
        said.append(f"You have no open offer on {no_offer}.")
    # A review that stopped it would itself tell the room of the note, so it is screened in private first.
    known = confidences(steps.host.records, steps.room, seat.member, None)
    if message and (reason := objection([message], known or Confidences())):
        said.append(f"I did not tell the room, because {reason}. You can say it yourself.")
        message = ""
    asks_for_something = withdraw or message
    if asks_for_something:
        intent = Intent(id=secrets.token_hex(4), withdraw=withdraw, tell_room=message)
    else:
        intent = None
    if intent:
        said.append(f"If you confirm it, I will {intent.in_words(table)}")
    return " ".join(filter(None, said)), intent


async def confirm(steps: StepRunner, caller: Caller, intent_id: str, yes: bool) -> str:
    """Carry out what the person was shown, or drop it. Returns the agent's reply."""
    seat = _own_seat(steps, caller)

    def take(batch: Batch) -> Intent:
        locker = open_locker(batch, steps.room_id, caller.id)
        intent = locker.to_confirm
        expect(intent and intent.id == intent_id, "That is no longer waiting to be confirmed.")
        assert intent is not None
        batch.put(f"{steps.room_id}/{caller.id}", locker.replace(to_confirm=None))
        return intent

    intent = await steps.host.write(caller, take)
    reply = await _carry_out(steps, seat, intent) if yes else "Nothing changes."

    def answer(batch: Batch) -> None:
        locker = open_locker(batch, steps.room_id, caller.id)
        batch.put(f"{steps.room_id}/{caller.id}", locker.hearing(Said(by="agent", text=reply)))

    await steps.host.commits.write(answer)
    return reply


async def _carry_out(steps: StepRunner, seat: Seat, intent: Intent) -> str:
    deeds: list[tuple[Withdraw | SendMessage, str]] = [
        (Withdraw(need=need), f"I took back your offer on {steps.table.titles([need])}. The room is not told why.")
        for need in intent.withdraw
    ]
    if intent.tell_room:
        deeds.append((SendMessage(text=f"For {seat.member}: {intent.tell_room}"), "I told the room."))
    said = []
    for command, report in deeds:
        try:
            await steps.host.run(steps.caller(agent_of(seat)), steps.room_id, command)
            said.append(report)
        except CoalitionError as error:
            said.append(f"That did not work: {error.message}")
    return " ".join(said)
