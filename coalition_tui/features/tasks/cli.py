"""`coalition task` and `coalition tasks`."""

import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from coalition_tui.protocol.errors import CoalitionError, invalid
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.shell.options import AsJson, MemberId, Server, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.features.tasks.client import TasksClient
    from coalition_tui.features.tasks.shapes import TaskView

T = TypeVar("T")

commands = typer.Typer()
task = typer.Typer(help="Add a task, which is an order that waits its turn, or change one.", no_args_is_help=True)
commands.add_typer(task, name="task")

Number = Annotated[int, typer.Argument(metavar="N", help="The task's number.")]
InRoom = Annotated[str | None, typer.Option(metavar="ROOM", help="[default: this project's, or lobby]")]
For = Annotated[
    list[str] | None,
    typer.Option("--for", metavar="ID", help="Its agent. With several, each tries.  [default: the first free one]"),
]
After = Annotated[list[str] | None, typer.Option(metavar="N", help="Wait until that task is done.")]


def _with_tasks(room: str | None, server: str | None, ask: "Callable[[TasksClient], Awaitable[T]]") -> T:
    import asyncio

    from pydantic import ValidationError

    from coalition_tui.features.tasks.client import TasksClient
    from coalition_tui.protocol.ids import LOBBY, parse_id

    place = Place.find(server=server)
    of_the_project = None if room or place.ssh else place.projects().room_at(Path())
    room_id = parse_id(room or os.environ.get("COALITION_ROOM") or of_the_project or LOBBY)

    async def run() -> T:
        async with place.link() as link:
            return await ask(TasksClient(link, room_id))

    try:
        return asyncio.run(run())
    except ValidationError as error:
        raise invalid(error.errors()) from None


def _lines_of(view: "TaskView") -> list[str]:
    state = "landed" if view.commit else view.state
    title = one_line(view.text.partition("\n")[0], 80)
    lines = [f"{view.task:>3}  {state:<8}  {', '.join(view.agents) or '-':<10}  {title}"]
    for attempt in view.attempts:
        if attempt.files:
            whose = f"{attempt.agent}, {attempt.phase}: " if len(view.attempts) > 1 else ""
            lines.append(f"{whose}{plural(attempt.files, 'file')} +{attempt.added:,} −{attempt.removed:,}")
    if view.why:
        lines.append(one_line(view.why))
    if view.state == "done" and view.answer and not view.commit:
        lines.append(f"Answer: {one_line(view.answer, 300)}")
    return [lines[0], *(f"     {line}" for line in lines[1:])]


def _change(name: str, number: int, room: str | None, server: str | None, **fields: object) -> None:
    """It prints how the task stands afterwards."""

    async def change(client: "TasksClient") -> "list[TaskView]":
        from coalition_tui.features.tasks.commands import BY_ROUTE

        await client.send(BY_ROUTE[name].model_validate({"task": number, **fields}))
        return await client.tasks()

    _print([view for view in _with_tasks(room, server, change) if view.task == number])


def _print(views: "list[TaskView]") -> None:
    for view in views:
        print("\n".join(_lines_of(view)))


@commands.command()
def tasks(room: InRoom = None, as_json: AsJson = False, server: Server = None) -> None:
    """List a room's tasks: the state and the agent of each, and what it waits for."""

    async def read(client: "TasksClient") -> "tuple[str, list[TaskView]]":
        return client.room, await client.tasks()

    room_id, views = _with_tasks(room, server, read)
    if as_json:
        print_json({"tasks": [view.wire() for view in views]})
    elif views:
        _print(views)
    else:
        print(f"No tasks in {room_id}. Add one with `coalition task add TEXT`, or look elsewhere with --room.")


@task.command()
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to do. A list gives several. - reads the input.")],
    agents: For = None,
    after: After = None,
    land: Annotated[bool, typer.Option("--land", help="Land it when the project's check passes.")] = False,
    one: Annotated[bool, typer.Option("--one", help="Keep a list together, as one task.")] = False,
    room: InRoom = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Add a task at the end of the queue."""
    import secrets

    from coalition_tui.features.tasks import typed
    from coalition_tui.features.tasks.commands import AddTasks, NewTask
    from coalition_tui.local.saved_text import decode

    if text == "-":
        text = decode(sys.stdin.buffer.read(), "The input").text.replace("\r\n", "\n")
    usual = NewTask.model_construct(text=text, agents=_ids(agents) or [], after=_numbers(after or []), land=land)
    is_a_list = not one and typed.items_of(text) != [text.strip()]
    new = typed.checked(typed.tasks_in(text, usual) if is_a_list else [usual])

    async def send(client: "TasksClient") -> "tuple[list[int], list[TaskView]]":
        added = await client.send(AddTasks(tasks=new, key=secrets.token_hex(8)))
        return added.tasks, await client.tasks()

    numbers, views = _with_tasks(room, server, send)
    if as_json:
        print_json({"task": numbers[0]} | ({"tasks": numbers} if len(numbers) > 1 else {}))
    else:
        _print([view for view in views if view.task in numbers])


def _numbers(typed: list[str]) -> list[int]:
    words = [word.removeprefix("#") for one in typed for word in one.replace(",", " ").split()]
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise CoalitionError("usage", "--after takes the number of a task, as in: --after 3")
    return list(map(int, words))


def _ids(agents: list[str] | None) -> list[str] | None:
    if agents is None:
        return None
    return [agent.removeprefix("@").lower() for agent in agents if agent]


@task.command()
def edit(
    number: Number,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Its new words.")] = None,
    agents: For = None,
    after: Annotated[list[str] | None, typer.Option(metavar="N", help="The tasks to wait for. 0 means none.")] = None,
    land: Annotated[bool | None, typer.Option("--land/--no-land", help="Whether it lands by itself.")] = None,
    before: Annotated[int | None, typer.Option(metavar="N", help="Put it before that task in the queue.")] = None,
    room: InRoom = None,
    server: Server = None,
) -> None:
    """Change a task that waits, or its place in the queue."""
    earlier = None if after is None else [one for one in _numbers(after) if one]
    terms = {"text": text, "agents": _ids(agents), "after": earlier, "land": land}
    if before is None and all(value is None for value in terms.values()):
        raise CoalitionError("usage", "Say what to change. See `coalition task edit --help`.")
    if any(value is not None for value in terms.values()):
        _change("edit", number, room, server, **terms)
    if before is not None:
        _change("place", number, room, server, before=before)


@task.command()
def accept(number: Number, room: InRoom = None, server: Server = None) -> None:
    """Let your agent do a task that an agent or another person has proposed."""
    _change("accept", number, room, server)


@task.command()
def done(number: Number, room: InRoom = None, server: Server = None) -> None:
    """Take a task as done without landing it. Its changes stay where they are."""
    _change("done", number, room, server)


@task.command()
def drop(number: Number, room: InRoom = None, server: Server = None) -> None:
    """Withdraw a task. Its turn is stopped, and its work in a worktree is set aside."""
    _change("drop", number, room, server)
    print(f"`coalition task retry {number}` goes on with it. `coalition redo ID` only brings back its work.")


@task.command()
def retry(number: Number, room: InRoom = None, server: Server = None) -> None:
    """Queue a failed or dropped task again. It goes on from its work so far."""
    _change("retry", number, room, server)


@task.command()
def move(number: Number, agent: MemberId, room: InRoom = None, server: Server = None) -> None:
    """Hand a task to another agent, with the work so far and an account of it."""
    _change("move", number, room, server, agent=agent.removeprefix("@"))


@task.command()
def start(number: Number, room: InRoom = None, server: Server = None) -> None:
    """Put a task first, and let it begin on top of work that you have not reviewed."""
    from coalition_tui.features.tasks.commands import ForceTask

    _with_tasks(room, server, lambda client: client.send(ForceTask.model_validate({"task": number})))
    print(f"Task {number} goes first, and may begin on top of other work.")
