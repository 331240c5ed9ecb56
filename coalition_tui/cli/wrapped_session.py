"""The runner of a wrapped program, as `coalition wrap` starts it. It answers its starter with one line."""

import asyncio
import itertools
import logging
import os
from collections.abc import Iterator
from contextlib import suppress

from filelock import Timeout

from coalition_tui.cli.place import Place
from coalition_tui.cli.shared import note
from coalition_tui.local import local_runners
from coalition_tui.local.host_file import lock
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.runner.background import answer_the_starter, read_from_starter
from coalition_tui.runner.remembered import Remembered
from coalition_tui.runner.wrap.beside import Beside
from coalition_tui.runner.wrap.wrapping import Wrapping

_IDS_TRIED = 20
_ID_IS_TAKEN = ("runner_exists", "forbidden", "conflict")


def _free_ids(place: Place, kind: str) -> Iterator[str]:
    """Each is held while it is tried, so that two sessions which start at once get two."""
    running = [runner.agent for runner in local_runners.runners(place.home, place.host_name)]
    taken = {*running, *Remembered(place.home, place.host_name).ids()}
    for agent in itertools.chain([kind], (f"{kind}-{number}" for number in itertools.count(2))):
        with suppress(Timeout), lock(place.home, f"wrap-{agent}").acquire(blocking=False):
            if agent not in taken:
                yield agent


def _say(text: str) -> None:
    with suppress(OSError):
        note(f"coalition: {text}")


async def _run(wrapping: Wrapping, token: str | None) -> None:
    place = Place.find(token=token)
    ids = iter([wrapping.agent]) if wrapping.agent else _free_ids(place, wrapping.kind)
    has_listened = False

    def listening(variables: dict[str, str]) -> None:
        nonlocal has_listened
        has_listened = True
        answer_the_starter({"listening": variables})

    for tries, agent in enumerate(ids, 1):
        try:
            async with place.link(agent, room=wrapping.room, create=True) as link:
                await Beside(link, place.home, wrapping, agent, _say).run(listening)
            return
        except CoalitionError as error:
            if has_listened or wrapping.agent or error.code not in _ID_IS_TAKEN or tries == _IDS_TRIED:
                raise


def main() -> None:
    wrapping, token = read_from_starter(Wrapping)
    if os.fork():  # The program must not find a child that it did not start.
        os._exit(0)
    logging.disable()  # Standard error is the program's terminal.
    try:
        asyncio.run(_run(wrapping, token))
    except CoalitionError as error:
        answer_the_starter(error.body())


main()
