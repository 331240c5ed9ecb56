"""Routes for a room's tasks."""

from fastapi import Request

from coalition_tui.features.tasks.commands import BY_ROUTE, AddTasks
from coalition_tui.features.tasks.host.views import task_list
from coalition_tui.features.tasks.rules.fold import board_of
from coalition_tui.features.tasks.shapes import Changed, TaskList
from coalition_tui.host.commit.execute import Outcome
from coalition_tui.protocol.commands import Command
from coalition_tui.server.http.routing import router, run
from coalition_tui.server.services import behind

routes = router("tasks", "/v1/rooms/{room}/tasks")


@routes.get("")
async def read_tasks(request: Request, room: str) -> TaskList:
    services, caller = behind(request)
    return await task_list(services.host, *services.host.membership(caller, room))


def added_by(outcome: Outcome, command: Command, author: str) -> list[int]:
    if not isinstance(command, AddTasks):
        return []
    if outcome.events:
        return [event.data["number"] for event in outcome.events]
    return [task.number for task in board_of(outcome.room).tasks if (task.key, task.author.id) == (command.key, author)]


def _add_route(name: str, command: type[Command]) -> None:
    async def change(request: Request, room: str, body: Command) -> Changed:
        outcome = await run(request, room, body)
        return Changed(seq=board_of(outcome.room).changed, tasks=added_by(outcome, body, behind(request)[1].id))

    change.__annotations__["body"] = command
    routes.post(f"/{name}", name=f"tasks {name}", description=command.__doc__)(change)


for _name, _command in BY_ROUTE.items():
    _add_route(_name, _command)
