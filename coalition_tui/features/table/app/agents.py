"""The Table and the person's coding agents: one as the helpers' model, and needs as their tasks."""

from graphlib import TopologicalSorter

from coalition_tui.features.table.app.action_context import open_table, seat_of, table_now
from coalition_tui.features.table.rules.wording import facts_in_words
from coalition_tui.features.table.shapes import Need, Table
from coalition_tui.protocol.text import plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Choice, Field, Form, Mistake, Picker, Values

action = Actions()
_NONE = "none"


@action("m", scope="table", slash="helpers", usage="[claude|codex|gemini|none]", hint="helpers' agent")
async def pick_helpers_agent(ctx: Context, vendor: str = "") -> None:
    """Let the Table's helpers work through one of your coding agents, with no tools."""
    from coalition_tui.runner.vendors.registry import TERMINAL_VENDORS

    choices = [Choice(name, one.title, "signed in as you are") for name, one in TERMINAL_VENDORS.items()]
    choices.append(Choice(_NONE, "None", "the host's model, or plain rules"))
    if picked := vendor or await ctx.ui.ask(Picker("The helpers work through", choices)):
        await seat_of(ctx).step("helpers", vendor=None if picked == _NONE else picked)
        ctx.ui.say(f"The helpers of this room now work through: {picked}.")


def _has_needs(ctx: Context) -> bool:
    table = table_now(ctx)
    return bool(table and table.needs)


@action("T", scope="table", slash="needs-to-tasks", hint="as tasks", when=_has_needs)
async def needs_to_tasks(ctx: Context) -> None:
    """Give needs to your agents, as tasks."""
    from coalition_tui.features.tasks.client import TasksClient
    from coalition_tui.features.tasks.commands import AddTasks, NewTask

    table = open_table(ctx)
    client = TasksClient(ctx.session.link, ctx.room_id)

    async def add(values: Values) -> None:
        chosen = {need.id: need for need in table.needs if need.id in values["needs"]}
        if not chosen:
            raise Mistake("needs", "Tick the needs that are to become tasks.")
        numbers: dict[str, list[int]] = {}
        for need_id in TopologicalSorter({need.id: need.after for need in table.needs}).static_order():
            need = next(one for one in table.needs if one.id == need_id)
            after = sorted({number for other in need.after for number in numbers[other]})
            numbers[need_id] = after  # What waits for a need that is left out waits for those before it.
            if need_id in chosen:
                task = NewTask(text=_as_a_task(table, need), after=after)
                key = f"table-{table.id}-{table.charter.revision}-{need_id}"
                numbers[need_id] = (await client.send(AddTasks(tasks=[task], key=key, anyway=values["anyway"]))).tasks
        ctx.ui.say(f"The Tasks tab has {plural(len(chosen), 'task')} for this goal.")

    boxes = [
        Box(need.id, need.title, need.kind in ("task", "draft") and need.id not in table.done) for need in table.needs
    ]
    note = "Each goes to the first free agent of yours, in the order of the needs."
    await ctx.ui.ask(
        Form("Needs as tasks", [Field("needs", "Needs", boxes=boxes)], add, note=note, verb="add the tasks")
    )


def _as_a_task(table: Table, need: Need) -> str:
    about = [f"This is one step of the goal: {table.charter.goal}", *facts_in_words(table.charter), need.answer]
    return "\n".join([need.title, "", *filter(None, about)])
