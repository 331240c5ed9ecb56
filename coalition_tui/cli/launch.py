"""Starting the app, in the form that suits the terminal."""

import gc
import os
import sys

from coalition_tui import features
from coalition_tui.cli.place import Place
from coalition_tui.protocol.errors import CoalitionError


def has_screen() -> bool:
    return "TEXTUAL_DRIVER" in os.environ or (sys.stdin.isatty() and sys.stdout.isatty())


def is_dumb() -> bool:
    return os.environ.get("TERM") == "dumb" and "TEXTUAL_DRIVER" not in os.environ


def run_app(place: Place, room: str | None, *, plain: bool = False, first_action: str | None = None) -> None:
    if not (plain or has_screen()):
        raise CoalitionError(
            "no_terminal",
            f"The app needs a terminal. To follow a room from here, run: coalition tail {room or 'lobby'}",
        )
    with place.as_person("open the app").endpoint() as endpoint:
        endpoint.warm_up()
        gc.set_threshold(500_000)  # No collection before the first frame. It is lowered once a room is open.
        from coalition_tui.tui.session.session import Session

        session = Session(place.home, place.settings, endpoint, features.for_app, room)
        if plain or is_dumb():
            import asyncio

            from coalition_tui.tui.plain.app import PlainApp

            gc.set_threshold(10_000)
            session.load_features()
            asyncio.run(PlainApp(session).run())
            return
        import warnings

        from coalition_tui.tui.app import CoalitionApp

        warnings.simplefilter("ignore")  # The app shows its own; a printed one would garble the screen.
        if failure := CoalitionApp(session, first_action=first_action).run():
            raise failure
