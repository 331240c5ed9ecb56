"""The runner of a wrapped program, as `coalition wrap` starts it. It answers its starter with one line."""

import asyncio
import itertools
import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from coalition_tui import features
from coalition_tui.connection.failures import pauses
from coalition_tui.local import local_runners
from coalition_tui.local.host_file import lock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.background import answer_the_starter, read_from_starter
from coalition_tui.runner.wrap_runner import WrapRunner
from coalition_tui.runner.wrapping import Wrapping
from coalition_tui.shell.options import note
from coalition_tui.shell.place import Place
from coalition_tui.tasks import until_one_ends

_IDS_TRIED = 20
_ID_IS_TAKEN = ("runner_exists", "forbidden", "conflict")


def _free_ids(place: Place, vendor: str, room: str) -> Iterator[str]:
    """Each is held while it is tried, so that two sessions which start at once get two."""
    projects = place.projects()
    places = [(runner.agent, runner.room) for runner in local_runners.runners(place.home, place.host_name)]
    places += [(start.id, start.room) for start in place.remembered().all()]
    # Each project has its own ids, and all other rooms share theirs.
    taken = {agent for agent, its in places if its == room or not (projects.in_room(its) or projects.in_room(room))}
    scope = room if projects.in_room(room) else ""
    for agent in itertools.chain([vendor], (f"{vendor}-{number}" for number in itertools.count(2))):
        with suppress(Timeout), lock(place.home, f"wrap-{agent}@{scope}").acquire(blocking=False):
            if agent not in taken:
                yield agent


def _say(text: str) -> None:
    with suppress(OSError):
        note(f"coalition: {text}")


async def _run_as(agent: str, place: Place, room: str, runner: WrapRunner) -> None:
    """It waits for a host that is away, and lets the program start meanwhile."""
    in_a_project = place.projects().in_room(room) is not None
    for wait in pauses():
        try:
            async with place.link(agent, room=room, create=True, only_there=in_a_project) as link:
                await runner.run(link, agent, features.for_runner, lambda: answer_the_starter({"agent": agent}))
            return
        except CoalitionError as error:
            if runner.has_joined or not error.retryable:
                raise
            answer_the_starter({"agent": agent, "late": error.message})
        await asyncio.sleep(wait)


async def _join(place: Place, wrapping: Wrapping, runner: WrapRunner) -> None:
    ids = iter([wrapping.agent]) if wrapping.agent else _free_ids(place, wrapping.vendor, wrapping.room)
    for tries, agent in enumerate(ids, 1):
        try:
            async with runner.known_as(agent):
                await _run_as(agent, place, wrapping.room, runner)
            return
        except CoalitionError as error:
            may_try_another = error.code in _ID_IS_TAKEN and not wrapping.agent and tries < _IDS_TRIED
            if runner.has_joined or not may_try_another:
                raise


async def _run(wrapping: Wrapping, token: str | None) -> None:
    place = Place.find(token=token)
    runner = WrapRunner(place.home, place.host_name, wrapping, local_runners.token_digest(token), _say)
    async with runner.serving_hooks():
        await until_one_ends(_join(place, wrapping, runner), runner.until_it_ends_outside_the_room())
    if not runner.has_joined:
        _say("The host did not answer, so this session was never in the room.")


def main() -> None:
    wrapping, token = read_from_starter(Wrapping)
    logging.disable()  # Standard error is the program's terminal.
    try:
        asyncio.run(_run(wrapping, token))
    except CoalitionError as error:
        answer_the_starter(error.body())
    finally:
        shutil.rmtree(Path(wrapping.socket).parent, ignore_errors=True)


if __name__ == "__main__":
    main()
