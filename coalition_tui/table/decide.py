"""Which rule decides each of the Table's commands."""

from collections.abc import Callable
from typing import Any

from coalition_tui.protocol import table_commands as c
from coalition_tui.protocol.events import Draft
from coalition_tui.protocol.table import Table
from coalition_tui.protocol.turn import Turn
from coalition_tui.table import planning, results, seating, times
from coalition_tui.table.checks import open_table

_RULES: dict[type[c.TableCommand], Callable[[Turn, Table, Any], list[Draft]]] = {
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
    c.MarkDone: results.mark_done,
}


def decide(turn: Turn, command: c.TableCommand) -> list[Draft]:
    if isinstance(command, c.SetCharter):
        return seating.set_charter(turn, command)
    return _RULES[type(command)](turn, open_table(turn.room), command)
