"""Keeping the questions that agents ask in words, until the person speaks to that agent again."""

from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.work_records import OpenQuestions
from coalition_tui.protocol.parsing.questions import closing_question
from coalition_tui.protocol.turn import Turn
from coalition_tui.protocol.views import Message
from coalition_tui.room.addressing import is_for


def note_message(batch: Batch, turn: Turn, message: Message) -> None:
    if message.is_steering:
        key = f"{turn.room.id}/{message.author.id}"
        if asked := batch.records.get(OpenQuestions, key):
            unanswered = {agent: seq for agent, seq in asked.seqs.items() if not is_for(message, agent)}
            if unanswered != asked.seqs:
                batch.put(key, OpenQuestions(seqs=unanswered))
    elif message.author.kind == "agent" and (message.reply_to or message.mentions) and closing_question(message.text):
        for person in _people_asked(turn, message):
            key = f"{turn.room.id}/{person}"
            asked = batch.records.get(OpenQuestions, key) or OpenQuestions()
            batch.put(key, OpenQuestions(seqs=asked.seqs | {message.author.id: message.seq}))


def _people_asked(turn: Turn, message: Message) -> set[str]:
    """A question on a task has that task's own entry."""
    parent = turn.past.message(message.reply_to) if message.reply_to else None
    people = {member.id for member in turn.room.members if member.kind == "human" and member.id in message.mentions}
    if parent and parent.is_steering and not parent.task and not message.mentions:
        people.add(parent.author.id)
    return people
