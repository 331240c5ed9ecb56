"""Reading notes and facts, recording one's own, merging, and what has changed."""

from textual.strip import Strip

from coalition_tui.features.party.app.action_context import (
    has_vault,
    local_time,
    party_of,
    runs_party,
    show_change,
    source_of,
)
from coalition_tui.features.party.app.tab import LOOKED
from coalition_tui.features.party.shapes import Merge, Note, WholeNote
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.markup.rows import text_rows
from coalition_tui.tui.questions import CONFIRM, Box, Choice, Field, Form, Picker, Reader, Values
from coalition_tui.tui.style.drawing import BLANK, BOLD, wrapped
from coalition_tui.tui.style.themes import Ink

action = Actions()


@action("f", scope="party", slash="fact", hint="record a fact", when=has_vault)
async def record_fact(ctx: Context, note: str = "", field: str = "", value: str = "") -> None:
    """Record a fact of your own in the vault."""

    async def save(values: Values) -> None:
        verdict = await party_of(ctx).record(
            values["note"], values["field"], values["value"], secret=bool(values["secret"])
        )
        await show_change(ctx)
        told = "kept as a secret" if verdict.secret else f"{verdict.value} ({verdict.status})"
        if verdict.similar:
            close = f" This note is new. Close to it: {', '.join(verdict.similar)}."
        else:
            close = ""
        ctx.ui.say(f"{verdict.note}, {verdict.field}: {told}{close}")

    fields = [
        Field("note", "Note: who or what it is about", note),
        Field("field", "Field", field),
        Field("value", "Value", value),
        Field("secret", "Secret", boxes=[Box("yes", "No agent or model is shown it", False)]),
    ]
    await ctx.ui.ask(Form("Record a fact", fields, save, verb="record", careful=True))


@action("f", scope="transcript", when=has_vault)
async def fact_from_message(ctx: Context) -> None:
    """Record a fact from the selected message."""
    await record_fact(ctx, value=one_line(ctx.message.text, 2000))


async def fact_card(ctx: Context, listed: Note, field: str) -> None:
    note = await party_of(ctx).note(listed.path)  # The list holds no secrets.
    fact = note.facts.get(field) or listed.facts[field]
    lines = [f"{fact.value}  ({fact.status})", *(f"  {source_of(report)}" for report in (fact, *fact.also))]
    for title, reports in (("Others say", fact.rivals), ("Earlier", fact.history[::-1])):
        if reports:
            lines += [f"\n{title}", *(f"  {one_line(one.value)}  {source_of(one)}" for one in reports)]
    keys = {"f": "record your own value", "r": "read the note"}
    key = await ctx.ui.ask(Reader(f"{note.name}, {field}", "\n".join([*lines, f"\nIn {note.path}"]), keys))
    if key == "f":
        await record_fact(ctx, note.path, field, fact.value)
    elif key == "r":
        await read_note(ctx, note.path)


def _note_lines(note: WholeNote, width: int, ink: Ink) -> list[Strip]:
    def labelled(label: str, text: str, aside: str = "") -> list[Strip]:
        return wrapped(width, (f"{one_line(label)}  ", ink.muted), one_line(text), (f"  {aside}".rstrip(), ink.muted))

    properties = [row for key, text in note.properties.items() for row in labelled(key, text)]
    facts = [
        row
        for field, fact in note.facts.items()
        for row in labelled(field, fact.value, f"{'secret, ' * fact.secret}{fact.status} · {source_of(fact)}")
    ]
    text = text_rows(note.text, width, ink) if note.text else []
    if note.linked_from:
        linking = labelled("Linked from", ", ".join(note.linked_from))
    else:
        linking = []
    parts = [properties, facts, text, linking + labelled("File", note.path)]
    return [row for part in parts if part for row in (BLANK, *part)][1:]


@action(slash="note", usage="NAME", when=has_vault)
async def read_note(ctx: Context, name: str = "") -> None:
    """Read a note of the vault."""
    if not name:
        raise CoalitionError("usage", "Give the note's name, as in: /note Flat")
    note = await party_of(ctx).note(name)
    reader = Reader(note.name, lambda width: _note_lines(note, width, ctx.view.ink), {"f": "record a fact"})
    if await ctx.ui.ask(reader):
        await record_fact(ctx, note.path)


async def offer_merge(ctx: Context, offer: Merge) -> None:
    ink = ctx.view.ink
    both = [await party_of(ctx).note(path) for path in (offer.note, offer.into)]
    effect = f'A merge puts "{both[0].name}" into "{both[1].name}", with every report and its history.'
    effect += " Where one reporter gave two values for a field, the later one stands."

    def draw(width: int) -> list[Strip]:
        rows = wrapped(width, one_line(effect))
        for note in both:
            rows += [BLANK, *wrapped(width, (one_line(note.name), ink.accent + BOLD)), *_note_lines(note, width, ink)]
        return rows

    keys = {CONFIRM: "merge", "k": "keep them apart"} if runs_party(ctx) else {}
    if key := await ctx.ui.ask(Reader("Are these the same?", draw, keys)):
        await party_of(ctx).merge(offer, same=key == CONFIRM)
        await show_change(ctx)
        ctx.ui.say(f"Merged into {both[1].name}." if key == CONFIRM else "They stay two notes.")


@action("n", scope="party", slash="changed", hint="what changed", when=has_vault)
async def vault_changes(ctx: Context) -> None:
    """List what has changed in the vault since you last looked."""
    since = ctx.session.files.get(LOOKED, "")
    found = await party_of(ctx).changes(since or None)
    choices = [
        Choice(change, one_line(change.text), one_line(f"{change.by} {local_time(change.at)}"))
        for change in found.changes
    ]
    title = f"Changed since {local_time(since)}" if since else "Changed in the vault"
    picker = Picker(title + (f", the newest {len(choices)}" if found.more else ""), choices, empty="Nothing.")
    chosen = await ctx.ui.ask(picker)
    ctx.session.files.set(LOOKED, found.until)
    await show_change(ctx)
    if chosen and not chosen.path.lower().startswith("inbox/"):
        await read_note(ctx, chosen.path)
