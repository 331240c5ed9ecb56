"""Which rule decides each of the Table's commands."""

from collections.abc import Callable
from typing import Any

from coalition_tui.features.table import commands as c
from coalition_tui.features.table.rules import planning, results, seating, times
from coalition_tui.features.table.rules.calls import calls_to_agents
from coalition_tui.features.table.rules.checks import open_table
from coalition_tui.features.table.rules.fold import after_drafts
from coalition_tui.features.table.shapes import Table
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.turn import Turn
from coalition_tui.room.decide import Rules

_AT_AN_OPEN_TABLE: dict[type[c.TableCommand], Callable[[Turn, Table, Any], list[Draft]]] = {
    c.AcceptCharter: seating.accept,
    c.SeatHelper: seating.accept,
    c.SetNeeds: seating.set_needs,
    c.ReadNeeds: seating.set_needs,
    c.Begin: seating.begin,
    c.GiveAgent: seating.give_agent,
    c.FinishBrief: seating.finish_brief,
    c.GoOn: seating.go_on,
    c.EndTable: seating.end,
    c.MakeOffer: planning.offer,
    c.MakeOffers: planning.offer,
    c.Withdraw: planning.withdraw,
    c.ProposePlans: planning.propose,
    c.Vote: planning.vote,
    c.Decline: planning.decline,
    c.Ready: times.ready,
    c.LeaveOut: times.leave_out,
    c.PublishTimes: times.publish,
    c.SubmitResult: results.submit,
    c.MakeResult: results.submit,
    c.LayOut: results.lay_out,
    c.Judge: results.judge,
    c.Reopen: results.reopen,
    c.NoteSetAside: results.note_set_aside,
    c.MarkDone: results.mark_done,
}


def _at_an_open_table(turn: Turn, command: c.TableCommand) -> list[Draft]:
    table = open_table(turn.room)
    drafts = _AT_AN_OPEN_TABLE[type(command)](turn, table, command)
    return drafts + calls_to_agents(table, after_drafts(table, drafts))


TABLE_RULES: Rules = {c.SetCharter: seating.set_charter, **dict.fromkeys(_AT_AN_OPEN_TABLE, _at_an_open_table)}
