"""The Table of the room that is open, for the actions."""

from typing import TYPE_CHECKING

from coalition_tui.features.table.rules.checks import table_if_open
from coalition_tui.features.table.shapes import Need, Table
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Member
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Picker

if TYPE_CHECKING:
    from coalition_tui.features.table.seat import TableSeat


def seat_of(ctx: Context) -> "TableSeat":
    from coalition_tui.features.table.seat import TableSeat

    return TableSeat(ctx.session.link, ctx.room_id, ctx.session.home)


def open_table(ctx: Context) -> Table:
    table = table_now(ctx)
    if table is None:
        raise CoalitionError("conflict", "This room has no open Table. /goal starts one.")
    return table


def table_now(ctx: Context) -> Table | None:
    if ctx.opened:
        return table_if_open(ctx.opened.room)
    return None


def is_decider(ctx: Context) -> bool:
    table = table_now(ctx)
    return bool(table and table.begun and ctx.live.you in table.deciders)


async def pick_need(ctx: Context, title: str, among: list[Need]) -> Need | None:
    """The need under the cursor, if it is among these, or else one that the person picks."""
    if isinstance(ctx.subject, Need) and ctx.subject in among:
        return ctx.subject
    return await ctx.ui.ask(
        Picker(title, [Choice(need, need.title, need.kind) for need in among], empty="There is none.")
    )


def seatable_agents(ctx: Context) -> list[Member]:
    return [one for one in ctx.live.room.members if one.kind == "agent" and not one.hosted and one.role != "viewer"]
