"""What a person says to their own agent. Working it out leaves no trace: no event, no activity, no room tokens."""

import re
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from coalition_tui.features.steward.review import Confidences, objection
from coalition_tui.features.table.commands import FinishBrief, Withdraw
from coalition_tui.features.table.host.desk import Desk
from coalition_tui.features.table.host.discretion import confidences
from coalition_tui.features.table.host.records import Locker
from coalition_tui.features.table.host.seat_work import agent_of, open_locker
from coalition_tui.features.table.rules import plain_rules
from coalition_tui.features.table.rules.checks import begun_seat
from coalition_tui.features.table.shapes import Line, NeedId, Said, Seat
from coalition_tui.host.batch import Batch
from coalition_tui.host.caller import Caller
from coalition_tui.host.execute import execute
from coalition_tui.host.witness import CallFailed, Observation
from coalition_tui.protocol.commands import SendMessage
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import Input
from coalition_tui.room.prompts import quoted_line

_PASS_ON = re.compile(
    r"(?:please )?tell (?:the room|everyone|everybody|the others|them)(?: that\b|:|,)?\s+(.+)", re.I | re.S
)
_NOTES_KEPT = 40
_INSTRUCTIONS = (
    "You are one person's own agent, and they said this to you in private. Reply in a sentence or two. List in "
    "cannot_do the needs that they now say they cannot do. Set tell_room only if they ask you to tell the others "
    "something, and leave their private reasons out of it."
)


class Meaning(Input):
    reply: Line
    cannot_do: Annotated[list[NeedId], Field(max_length=6)] = []
    tell_room: Line = ""


async def answer_brief(desk: Desk, caller: Caller, answers: list[str]) -> None:
    def work(batch: Batch) -> None:
        execute(batch, caller, desk.room_id, FinishBrief())
        locker = open_locker(batch, desk.room_id, caller.id)
        if any(answer.strip() for answer in answers[len(locker.questions) :]):
            raise CoalitionError("invalid", f"There are {len(locker.questions)} questions, and more answers.")
        given = {
            question: answer for question, answer in zip(locker.questions, answers, strict=False) if answer.strip()
        }
        batch.put(f"{desk.room_id}/{caller.id}", locker.but(answers={**locker.answers, **given}))

    await desk.host.write(caller, work)


async def hear(desk: Desk, caller: Caller, text: str) -> str:
    """Act on one private sentence, and return the agent's reply."""
    seat = begun_seat(desk.table, caller.id)
    if seat.kind != "person" or seat.agent is None:
        raise CoalitionError("forbidden", "Only a seated person has an agent of their own, once the Table has begun.")
    pass_on = _PASS_ON.fullmatch(text.strip())
    spent = Observation("")

    def note(batch: Batch) -> Locker:
        locker = open_locker(batch, desk.room_id, caller.id).hearing(Said(by="person", text=text))
        # Words that the person asks to have passed on are no secret.
        locker = locker if pass_on else locker.but(notes=[*locker.notes, text][-_NOTES_KEPT:])
        batch.put(f"{desk.room_id}/{caller.id}", locker)
        return locker

    locker = await desk.host.write(caller, note)
    meaning = Meaning(reply="") if pass_on else await _meaning(desk, locker, text, spent)
    done = [await _withdraw(desk, seat, need) for need in dict.fromkeys(meaning.cannot_do)]
    if message := pass_on[1] if pass_on else meaning.tell_room.strip():
        done.append(await _tell_room(desk, seat, message))
    reply = " ".join(filter(None, [meaning.reply, *done]))

    def answer(batch: Batch) -> None:
        now = open_locker(batch, desk.room_id, caller.id).hearing(Said(by="agent", text=reply))
        batch.put(f"{desk.room_id}/{caller.id}", now.but(tokens=now.tokens + spent.tokens))

    await desk.host.commits.write(answer)
    return reply


async def _meaning(desk: Desk, locker: Locker, text: str, spent: Observation) -> Meaning:
    if desk.model.available and locker.tokens < desk.host.settings.private_budget:
        facts = {**desk.about(), "earlier": [said.wire() for said in locker.talk[-7:-1]], "they_say": text}
        with suppress(CallFailed):
            return await desk.model.ask(spent, Meaning, _INSTRUCTIONS, quoted_line(facts))
    refused = sorted(plain_rules.wishes_in(desk.table.needs, {}, [text]).refused)
    known = 'By plain rules I act only on "I can\'t do the ..." and "tell the room ...".'
    return Meaning(
        reply="Read by plain rules." if refused else f"Noted, and it stays private. {known}", cannot_do=refused
    )


async def _withdraw(desk: Desk, seat: Seat, need_id: str) -> str:
    need = desk.table.need(need_id)
    if need is None:
        return ""
    try:
        await desk.host.run(desk.caller(agent_of(seat)), desk.room_id, Withdraw(need=need.id))
    except CoalitionError as error:
        return f'Nothing changes for "{need.title}": {error.message}'
    return f'I took back your offer on "{need.title}". The room is not told why.'


async def _tell_room(desk: Desk, seat: Seat, message: str) -> str:
    # A review that stopped it would itself tell the room of the note, so it is screened in private first.
    known = confidences(desk.host.records, desk.room, seat.member, None)
    if reason := objection([message], known or Confidences()):
        return f"I did not tell the room, because {reason}. You can say it yourself."
    try:
        await desk.host.run(
            desk.caller(agent_of(seat)), desk.room_id, SendMessage(text=f"For {seat.member}: {message}")
        )
    except CoalitionError as error:
        return f"I could not tell the room: {error.message}"
    return "I told the room."
