"""Ruling on a dispute."""

from itertools import zip_longest

from textual.strip import Strip

from coalition_tui.features.party.app.action_context import (
    party_of,
    runs_party,
    show_change,
    source_of,
)
from coalition_tui.features.party.app.notes import record_fact
from coalition_tui.features.party.shapes import Dispute, Testimony
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Reader
from coalition_tui.tui.style.drawing import BLANK, BOLD, line, wrapped
from coalition_tui.tui.style.themes import Ink

_NARROWEST_SIDE = 28
_BETWEEN = " │ "


def _side(number: int, side: list[Testimony], width: int, ink: Ink) -> list[Strip]:
    rows = wrapped(width, (f"{number}  ", ink.accent + BOLD), (one_line(side[0].value), BOLD))
    for report in side:
        rows += [BLANK, *wrapped(width, (source_of(report), ink.muted))]
        words = clean(report.words) or ("No more words are kept with it.", ink.muted)
        rows += wrapped(width, words)
    return rows


def _side_by_side(sides: list[list[Testimony]], width: int, ink: Ink) -> list[Strip]:
    across = max(1, min(len(sides), width // _NARROWEST_SIDE))
    each = (width + len(_BETWEEN)) // across - len(_BETWEEN)
    columns = [_side(number, side, each, ink) for number, side in enumerate(sides, 1)]
    rows = list[Strip]()
    for first in range(0, len(columns), across):
        for cells in zip_longest(*columns[first : first + across], fillvalue=BLANK):
            parts = (part for cell in cells for part in ((_BETWEEN, ink.rule), cell.extend_cell_length(each)))
            rows.append(line(*parts).crop(len(_BETWEEN)))
        rows.append(BLANK)
    return rows[:-1]


async def rule(ctx: Context, dispute: Dispute) -> None:
    sides = (await party_of(ctx).hearing(dispute.path, dispute.field)).testimonies[:9]
    title = f"{dispute.note}, {dispute.field}"
    keys = {str(number): "is true" for number in range(1, len(sides) + 1)} | {"o": "another value"}
    reader = Reader(title, lambda width: _side_by_side(sides, width, ctx.view.ink), keys if runs_party(ctx) else {})
    key = await ctx.ui.ask(reader)
    if key == "o":
        await record_fact(ctx, dispute.path, dispute.field)
    elif key:
        chosen = sides[int(key) - 1][0]
        if await ctx.confirm(title, f"Your word makes this canon: {chosen.value}", "rule"):
            verdict = await party_of(ctx).record(dispute.path, dispute.field, chosen.value, secret=chosen.secret)
            await show_change(ctx)
            ctx.ui.say(f"Ruled: {title} is {verdict.value}.")
