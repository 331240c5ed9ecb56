"""Calling outside agents to their work. A call wakes a started agent if its operator is among the deciders."""

from coalition_tui.features.table.shapes import Need, Table
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.payloads import Posted


def calls_to_agents(before: Table, now: Table) -> list[Draft]:
    """A call for each thing that has become an outside agent's to do."""
    outside = [seat.member for seat in now.seats if seat.kind == "outside"]
    if now.ended or not outside:
        return []
    if now.begun and not before.begun:
        order = "you have a seat at the Table. Call read_table, then make_offer on each need that you can do."
        order += " If you lack the Table's tools, call them through other_tool."
        return [_call(now, outside, order)]
    newly_due = [need for need in now.needs if now.is_due(need) and not before.is_due(need)]
    return [_call(now, [now.tasks[need.id]], _order(now, need)) for need in newly_due if now.tasks[need.id] in outside]


def _order(table: Table, need: Need) -> str:
    state = "was sent back to you" if need.id in table.results else "is yours"
    return f"{table.titles([need.id])} ({need.id}) {state}. Call read_table, do the work, then call submit_result."


def _call(table: Table, agents: list[str], order: str) -> Draft:
    names = ", ".join(f"@{agent}" for agent in agents)
    return Draft(SYSTEM, Posted(text=f"{names}: {order}", mentions=agents, backed_by=table.deciders))
