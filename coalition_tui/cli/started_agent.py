"""A background runner, as `runner.background` starts it."""

import asyncio
import sys
from contextlib import suppress

from coalition_tui import features
from coalition_tui.connection.room import RoomClient
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review.journal import Journal
from coalition_tui.runner.assembly import keep_running
from coalition_tui.runner.background import (
    answer_the_starter,
    plan_for,
    read_from_starter,
    tell_the_starter,
    write_to_log,
)
from coalition_tui.runner.remembered import Remembered, Start
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.shell.place import Place


async def _run(start: Start, token: str | None) -> None:
    place = Place.find(token=token)
    with place.endpoint() as endpoint:
        remembered = Remembered(place.home, endpoint.name)
    plan = plan_for(start, remembered, token)
    has_listened = False

    def listening(state: AgentState) -> None:
        nonlocal has_listened
        has_listened = True
        remembered.keep(start)
        write_to_log(f"listening in {start.room}")
        how = state.setup.model_dump(include={"folder", "branch", "model", "mode"})
        answer_the_starter({"listening": how | {"remarks": state.remarks}})

    def say(text: str) -> None:
        write_to_log(text)
        if start.sign_in:  # The agent may print an address to open.
            tell_the_starter(text)

    has_a_rival = False
    is_new = not await _is_a_member(place, start)
    in_a_project = place.projects().in_room(start.room) is not None
    try:
        async with place.link(start.id, room=start.room, create=True, only_there=in_a_project) as link:
            await keep_running(link, place.home, plan, features.for_runner, say, listening)
    except CoalitionError as error:
        if has_listened and error.code == "room_not_found":
            remembered.change(start.id, start.room, was_removed=True)
        has_a_rival = error.code == "runner_exists"
        raise
    finally:
        if is_new and not (has_listened or has_a_rival):
            await _leave_no_trace(place, start)


async def _is_a_member(place: Place, start: Start) -> bool:
    async with place.link() as link:
        return (await RoomClient(link, start.room).view()).member(start.id) is not None


async def _leave_no_trace(place: Place, start: Start) -> None:
    """A first start has failed."""
    for journal in Journal.all_of(place.home, place.host_name):
        if (journal.author.agent, journal.author.room) == (start.id, start.room) and not journal.progress.turns:
            journal.forget()
    with suppress(CoalitionError):
        async with place.link() as link:
            await RoomClient(link, start.room).remove_member(start.id)


def main() -> None:
    try:
        asyncio.run(_run(*read_from_starter(Start)))
    except CoalitionError as error:
        write_to_log(error.message)
        answer_the_starter(error.body())
        sys.exit(1)
    write_to_log("ended")


if __name__ == "__main__":
    main()
