"""What a person can do about tasks."""

import re
import secrets
from dataclasses import replace
from typing import TYPE_CHECKING

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks import typed
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.features.tasks.rules.planning import find_task
from coalition_tui.features.tasks.rules.queue import lacking_acceptance, state_of, unfinished_before, why_of
from coalition_tui.features.tasks.shapes import Board, Task
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import plural, some_of, spelled_out
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui.action import Actions, Condition
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import CONFIRM, REFUSE, Box, Choice, Field, Form, Mistake, Picker, Reader, Values
from coalition_tui.tui.session.session import Session

if TYPE_CHECKING:
    from coalition_tui.features.tasks.shapes import Changed

action = Actions()

_USUAL = c.NewTask.model_construct(text="", agents=[], after=[], land=False)
_VERB = re.compile(r"(accept|done|drop|edit|retry|start|up|down|move|show) +#?(\d{1,9})(?: +@?([\w-]+))?")


def board_now(session: Session) -> Board:
    if session.live:
        return board_of(session.live.room)
    return Board()


async def _send(ctx: Context, command: Command) -> "Changed":
    from coalition_tui.features.tasks.client import TasksClient

    return await TasksClient(ctx.session.link, ctx.room_id).send(command)


def _selected(ctx: Context) -> Task:
    if not isinstance(ctx.subject, Task):
        raise CoalitionError("not_found", "Pick a task first.")
    return find_task(board_now(ctx.session), ctx.subject.number)


def _is_in(*states: str) -> Condition:
    return lambda ctx: isinstance(ctx.subject, Task) and state_of(ctx.live.room, ctx.subject) in states


@action("f12 ctrl+b", slash="tasks", menu=True)
async def tasks_tab(ctx: Context) -> None:
    """Tasks tab: what is queued, in work, ready for review and done."""
    await ctx.ui.open_tab("tasks")


# Adding and editing


def _usual_in(session: Session) -> c.NewTask:
    return _USUAL.replace(agents=[session.focus] if session.focus else [])


def _preview(session: Session, text: str) -> str:
    if verb := _VERB.fullmatch(text.strip()):
        return f"Task {verb[2]}: {verb[1]}"
    tasks = typed.tasks_in(text, _usual_in(session))
    agents = list(dict.fromkeys(agent for task in tasks for agent in task.agents))
    after = sorted({str(number) for task in tasks for number in task.after})
    parts = [
        f"Queue {plural(len(tasks), 'task')} for {some_of(agents, 3) if agents else 'the first free agent'}",
        after and f"after {', '.join(after)}",
        any(task.land for task in tasks) and "lands when its check passes",
    ]
    return " · ".join(part for part in parts if part)


@action(slash="task", usage="[@ID] TEXT [--after N] [--land]", preview=_preview)
async def task_command(ctx: Context, text: str = "") -> None:
    """Queue a task, or a pasted list of them. Also: /task accept|edit|done|drop|retry|start|up|down N, move N ID."""
    verb = _VERB.fullmatch(text)
    if verb and (verb[1] == "move" or not verb[3]):
        about_it = replace(ctx, subject=find_task(board_now(ctx.session), int(verb[2])))
        await (move_task(about_it, verb[3] or "") if verb[1] == "move" else _BY_VERB[verb[1]](about_it))
    elif text.lower() in (*_BY_VERB, "move"):
        raise CoalitionError("usage", f"Say which task, as in: /task {text} 3")
    elif text:
        await _add(ctx, typed.tasks_in(text, _usual_in(ctx.session)), key=secrets.token_hex(8))
    else:
        await add_task(ctx)


async def _add(ctx: Context, tasks: list[c.NewTask], *, key: str, anyway: bool = False) -> None:
    numbers = (await _send(ctx, c.AddTasks(tasks=typed.checked(tasks), key=key, anyway=anyway))).tasks
    which = f"task {numbers[0]}" if len(numbers) == 1 else f"tasks {numbers[0]} to {numbers[-1]}"
    where = "" if ctx.ui.shows_tab("tasks") else f" {ctx.view.keymap.shown('tasks_tab')} shows the tasks."
    ctx.ui.say(f"Queued {which}.{where}")


def _fields(ctx: Context, values: Values) -> list[Field]:
    live = ctx.live
    agents = [one.id for one in live.room.members if one.id in live.work and not one.hosted]
    boxes = [Box(agent, agent, agent in values["agents"]) for agent in agents]
    land = [Box("land", "Land it when the project's check passes", bool(values["land"]))]
    return [
        Field("text", "What to do", values["text"], many_lines=True),
        *(
            [Field("agents", "Who does it. None: the first free one. Several: each tries", boxes=boxes)]
            if boxes
            else []
        ),
        Field("after", "After which tasks", values["after"]),
        Field("land", "When it is finished", boxes=land),
    ]


def _terms_in(values: Values) -> c.NewTask:
    if not re.fullmatch(r"(?:[\s,#]|\d{1,9}\b)*", values["after"]):
        raise Mistake("after", "Give the numbers of tasks, as in: 2, 3")
    after = [int(number) for number in re.findall(r"\d+", values["after"])]
    return _USUAL.replace(text=values["text"], agents=values.get("agents", []), after=after, land=bool(values["land"]))


@action("a", scope="tasks", hint="add")
async def add_task(ctx: Context) -> None:
    """Add a task. A list gives several."""
    draft = f"new task {ctx.room_id}"
    key = secrets.token_hex(8)

    async def submit(values: Values) -> None:
        await _add(ctx, typed.tasks_in(values["text"], _terms_in(values)), key=key, anyway=values["anyway"])
        ctx.view.unsent_forms.pop(draft, None)

    def keep(values: Values) -> None:
        ctx.view.unsent_forms[draft] = values

    values = {"text": "", "agents": [], "after": "", "land": []} | ctx.view.unsent_forms.get(draft, {})
    await ctx.ui.ask(
        Form("New task", _fields(ctx, values), submit, note="A list gives several.", verb="add", keep=keep)
    )


@action("e", scope="tasks", hint="edit", offered_when=_is_in("waiting", "proposed"))
async def edit_task(ctx: Context) -> None:
    """Edit a task that has not begun."""
    task = _selected(ctx)
    if task.ended or task.present_attempts:
        raise CoalitionError("conflict", f"Task {task.number} has begun. Steer its agent, or drop it.")
    draft = f"task {ctx.room_id} {task.number}"

    async def submit(values: Values) -> None:
        (terms,) = typed.checked([_terms_in(values)])
        await _send(ctx, c.EditTask(task=task.number, anyway=values["anyway"], **dict(terms)))
        ctx.view.unsent_forms.pop(draft, None)

    def keep(values: Values) -> None:
        ctx.view.unsent_forms[draft] = values

    values = {"text": task.text, "agents": task.agents, "after": ", ".join(map(str, task.after)), "land": task.land}
    fields = _fields(ctx, values | ctx.view.unsent_forms.get(draft, {}))
    await ctx.ui.ask(Form(f"Task {task.number}", fields, submit, keep=keep))


def _queue(ctx: Context) -> list[int]:
    """The numbers of the tasks that have not begun, with the selected one among them."""
    task = _selected(ctx)
    queue = [one.number for one in board_now(ctx.session).tasks if not (one.ended or one.present_attempts)]
    if task.number not in queue:
        raise CoalitionError("conflict", f"Task {task.number} is not waiting in the queue.")
    return queue


@action("K shift+up", scope="tasks", hint="earlier", offered_when=_is_in("waiting"), listed=False)
async def task_up(ctx: Context) -> None:
    """Move a task up in the queue."""
    queue = _queue(ctx)
    at = queue.index(_selected(ctx).number)
    await _send(ctx, c.PlaceTask(task=queue[at], before=queue[max(0, at - 1)]))


@action("J shift+down", scope="tasks", hint="later", offered_when=_is_in("waiting"), listed=False)
async def task_down(ctx: Context) -> None:
    """Move a task down in the queue."""
    queue = _queue(ctx)
    at = queue.index(_selected(ctx).number)
    await _send(ctx, c.PlaceTask(task=queue[at], before=next(iter(queue[at + 2 :]), None)))


# Deciding


@action("enter", scope="tasks", hint="open", listed=False, offered_when=lambda ctx: isinstance(ctx.subject, Task))
async def open_task(ctx: Context) -> None:
    """Open a task: its work to review, its answer, or its words."""
    if not isinstance(ctx.subject, Task):
        await add_task(ctx)
        return
    task = _selected(ctx)
    with_work = [one.agent for one in task.present_attempts if one.is_open and (one.files or one.is_running)]
    mate = next((mate for mate in _with_changes(ctx) if mate.id in with_work), None)
    if ctx.live.you in lacking_acceptance(ctx.live.room, task) and not task.ended:
        await accept_task(ctx)
    elif mate:
        await ctx.ui.show_changes(mate, None)
    elif task.attempts:
        await ctx.ui.show_message(task.answer or task.attempts[-1].order)
    else:
        await show_task(ctx)


def _with_changes(ctx: Context) -> list[Teammate]:
    summaries = ctx.session.projects.summaries
    return [mate for mate in ctx.session.team_here if (one := summaries.get((mate.room, mate.id))) and one.files]


def _in_full(ctx: Context, task: Task) -> str:
    facts = [f"From {task.author.id}, for {some_of(task.agents) if task.agents else 'the first free agent'}."]
    if task.after:
        facts.append(f"After task {', '.join(map(str, task.after))}.")
    if task.land:
        facts.append("It lands by itself when its check passes.")
    if why := why_of(ctx.live.room, task, ctx.live.work):
        facts.append(f"Now: {why}.")
    return f"{spelled_out(task.text)}\n\n{' '.join(facts)}"


@action("v", scope="tasks", listed=False)
async def show_task(ctx: Context) -> None:
    """Read all of a task."""
    task = _selected(ctx)
    await ctx.ui.ask(Reader(f"Task {task.number}", _in_full(ctx, task)))


@action("y", scope="tasks", hint="accept", offered_when=_is_in("proposed"))
async def accept_task(ctx: Context) -> None:
    """Read a proposed task, and accept or drop it."""
    task = _selected(ctx)
    keys = {CONFIRM: "accept", REFUSE: "drop"}
    key = await ctx.ui.ask(Reader(f"Accept task {task.number}?", _in_full(ctx, task), keys, after_reading=[CONFIRM]))
    if key == CONFIRM:
        await _send(ctx, c.AcceptTask(task=task.number))
    elif key:
        await _send(ctx, c.DropTask(task=task.number))


@action("d", scope="tasks", hint="done", offered_when=_is_in("review", "failed"))
async def finish_task(ctx: Context) -> None:
    """Take a task as done without landing it."""
    task = _selected(ctx)
    consequence = "Nothing lands, and its changes stay where they are. The tasks that wait for it begin."
    if "tasks" not in ctx.scopes[:1] or await ctx.confirm(f"Take task {task.number} as done?", consequence, "done"):
        await _send(ctx, c.FinishTask(task=task.number))
        ctx.ui.say(f"Task {task.number} is done.")


@action(
    "x delete", scope="tasks", hint="drop", offered_when=_is_in("proposed", "waiting", "working", "review", "failed")
)
async def drop_task(ctx: Context) -> None:
    """Drop a task. Its turn is stopped, and its work in a worktree is set aside."""
    task = _selected(ctx)
    may_be_a_stray_key = "tasks" in ctx.scopes[:1] and any(attempt.is_open for attempt in task.attempts)
    consequence = "Its turn is stopped. Its work in a worktree is set aside, and can be brought back."
    if not may_be_a_stray_key or await ctx.confirm(f"Drop task {task.number}?", consequence, "drop"):
        await _send(ctx, c.DropTask(task=task.number))
        ctx.ui.say(f"Dropped task {task.number}. /task retry {task.number} queues it again.")


@action("r", scope="tasks", hint="retry", offered_when=_is_in("failed", "dropped"))
async def retry_task(ctx: Context) -> None:
    """Queue a failed or dropped task again. It goes on from its work so far."""
    task = _selected(ctx)
    await _send(ctx, c.RetryTask(task=task.number))
    ctx.ui.say(f"Task {task.number} is queued again.")


@action("m", scope="tasks", usage="[ID]", hint="move", offered_when=_is_in("waiting", "working", "review", "failed"))
async def move_task(ctx: Context, agent: str = "") -> None:
    """Hand a task to another agent, with the work so far."""
    task = _selected(ctx)
    others = [mate for mate in ctx.session.team_here if [mate.id] != task.shown_agents]
    choices = [Choice(mate.id, mate.id, mate.work.state) for mate in others]
    nobody = "You have no other agent here. /start brings one in."
    chosen = agent.lower() or await ctx.ui.ask(Picker(f"Hand task {task.number} to", choices, empty=nobody))
    if chosen:
        await _send(ctx, c.MoveTask(task=task.number, agent=chosen))
        ctx.ui.say(f"Task {task.number} goes to {chosen}.")


def _is_hindered(ctx: Context) -> bool:
    hindrances = board_now(ctx.session).hindrances.values()
    return isinstance(ctx.subject, Task) and any(ctx.subject.number in reasons for reasons in hindrances)


@action("s", scope="tasks", hint="start anyway", offered_when=_is_hindered)
async def start_task(ctx: Context) -> None:
    """Put a task first, and let it begin on top of work that you have not reviewed."""
    task = _selected(ctx)
    consequence = "It goes first, and may begin on top of work that you have not reviewed. It will not land by itself."
    if "tasks" not in ctx.scopes[:1] or await ctx.confirm(f"Start task {task.number}?", consequence, "start"):
        await _send(ctx, c.ForceTask(task=task.number))


def agents_with_work_set_aside(session: Session, task: Task) -> list[str]:
    summaries = [one for one in session.projects.summaries.values() if one.room == session.room_id]
    dropped = [attempt.agent for attempt in task.attempts if attempt.phase == "dropped"]
    return [one.agent for one in summaries if task.number in one.set_aside and one.agent in dropped]


def _has_work_set_aside(ctx: Context) -> bool:
    return isinstance(ctx.subject, Task) and bool(agents_with_work_set_aside(ctx.session, ctx.subject))


@action("b", scope="tasks", hint="bring back", offered_when=_has_work_set_aside)
async def bring_back(ctx: Context) -> None:
    """Put a dropped attempt's work into its agent's worktree again."""
    from coalition_tui.review import operations

    task = _selected(ctx)
    choices = [Choice(agent, agent) for agent in agents_with_work_set_aside(ctx.session, task)]
    picker = Picker("Bring back the work of", choices, empty="None of its work is set aside.")
    if agent := choices[0].value if len(choices) == 1 else await ctx.ui.ask(picker):
        ctx.ui.say(await ctx.session.workbench.call(operations.bring_back, agent, ctx.room_id, task.number))
        ctx.view.review.outdate()


@action(usage="ENTRY", listed=False)
async def attend_to_task(ctx: Context, entry_id: str) -> None:
    """Go to what an entry of Needs you is about."""
    entry = next((one for one in ctx.session.needs_you if one.id == entry_id), None)
    task = board_now(ctx.session).task(entry.task) if entry and entry.task else None
    if task and state_of(ctx.live.room, task) != "failed" and not unfinished_before(ctx.live.room, task):
        await open_task(replace(ctx, subject=task))
    else:
        await ctx.ui.open_tab("tasks")


_BY_VERB = {
    "accept": accept_task,
    "done": finish_task,
    "drop": drop_task,
    "edit": edit_task,
    "retry": retry_task,
    "start": start_task,
    "up": task_up,
    "down": task_down,
    "show": show_task,
}
