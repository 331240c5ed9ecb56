"""Relaying a comparison of free times. The host checks each round's sender and length, and can read none."""

import binascii
from base64 import b64decode

from coalition_tui.features.table.commands import PublishTimes
from coalition_tui.features.table.host.records import Comparison
from coalition_tui.features.table.rules import psi
from coalition_tui.features.table.rules.checks import expect, open_table
from coalition_tui.features.table.rules.fold import table_of
from coalition_tui.features.table.rules.times import can_compare
from coalition_tui.features.table.shapes import Rounds
from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import execute, membership
from coalition_tui.host.host import Host
from coalition_tui.host.records import Records
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Room


def under_way(records: Records, room: Room) -> Comparison | None:
    comparison = records.get(Comparison, f"{room.id}/")
    table = table_of(room)
    if comparison and table and can_compare(table) and comparison.attempt == table.attempt:
        return comparison
    return None


def turn_of(records: Records, room: Room, person: str) -> Rounds | None:
    comparison = under_way(records, room)
    if comparison is None or psi.ends_of(comparison.order, len(comparison.rounds))[0] != person:
        return None
    own = {at: data for at, data in enumerate(comparison.rounds) if person in psi.ends_of(comparison.order, at)}
    return Rounds(attempt=comparison.attempt, order=comparison.order, rounds=own, next=len(comparison.rounds))


async def pass_on(host: Host, caller: Caller, room_id: str, attempt: int, number: int, move: str | list[int]) -> None:
    """Store the caller's round or, after the last, publish the common slots."""

    def work(batch: Batch) -> None:
        room = membership(batch.rooms, caller, room_id)[0]
        turn = turn_of(batch.records, room, caller.id)
        comparison = under_way(batch.records, room)
        expect(turn and (turn.attempt, turn.next) == (attempt, number), "It is not your turn in this comparison.")
        assert comparison is not None
        finished = number == psi.round_count(len(comparison.order))
        if isinstance(move, list) and finished:
            execute(batch, caller, room.id, PublishTimes(attempt=attempt, common=move))
            batch.remove(Comparison, f"{room.id}/")
        elif (
            isinstance(move, str)
            and not finished
            and _length(move) == psi.round_size(number, open_table(room).charter.slots)
        ):
            batch.put(f"{room.id}/", comparison.replace(rounds=[*comparison.rounds, move]))
        else:
            raise CoalitionError("bad_round", "That is not the round that is due, padded to the charter's grid.")

    await host.write(caller, work)


def _length(data: str) -> int | None:
    try:
        return len(b64decode(data, validate=True))
    except (binascii.Error, ValueError):
        return None
