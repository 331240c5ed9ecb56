"""What the party's actions share."""

from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, cast

from coalition_tui.features.party.shapes import Report
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.context import Context

if TYPE_CHECKING:
    from coalition_tui.features.party.app.tab import PartyTab
    from coalition_tui.features.party.client import PartyClient


def tab_of(ctx: Context) -> "PartyTab":
    return cast("PartyTab", ctx.view.tab("party"))


def party_of(ctx: Context) -> "PartyClient":
    from coalition_tui.features.party.client import PartyClient

    return PartyClient(ctx.room)


async def show_change(ctx: Context) -> None:
    if ctx.view.has_visited("party"):
        await tab_of(ctx).refresh()


def has_vault(ctx: Context) -> bool:
    return bool(ctx.opened and ctx.opened.room.settings.vault)


def runs_party(ctx: Context) -> bool:
    host = ctx.session.host
    return has_vault(ctx) and host is not None and host.you.id == host.owner


def local_time(at: str) -> str:
    """What is no time, as a person may have typed it, stays as it is."""
    with suppress(ValueError, OverflowError, OSError):
        if len(at) > len("2026-01-05"):
            moment = datetime.fromisoformat(at).astimezone()
            return f"{moment.day} {moment:%b %Y, %H:%M}"
    return at


def source_of(report: Report) -> str:
    return one_line(" · ".join(filter(None, [report.by or "written by hand", local_time(report.at)])))
