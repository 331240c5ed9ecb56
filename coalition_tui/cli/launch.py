"""Starting the app, in the form that suits the terminal."""

import gc
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from coalition_tui import features
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.tui.view import AppFeature

_NO_PLUGINS = "PYDANTIC_DISABLE_PLUGINS"


def has_screen() -> bool:
    return "TEXTUAL_DRIVER" in os.environ or (sys.stdin.isatty() and sys.stdout.isatty())


def is_dumb() -> bool:
    return os.environ.get("TERM") == "dumb" and "TEXTUAL_DRIVER" not in os.environ


def run_app_quickly() -> None:
    """pydantic looks through every installed package for plugins. The first frame need not wait for that."""
    is_set_by_the_person = _NO_PLUGINS in os.environ
    os.environ.setdefault(_NO_PLUGINS, "true")

    def load_features() -> "list[AppFeature]":
        if not is_set_by_the_person:
            del os.environ[_NO_PLUGINS]  # The agents that the app starts must not inherit it.
        return features.for_app()

    run_app(Place.find(), None, in_this_project=True, load_features=load_features)


def run_app(
    place: Place,
    room: str | None,
    *,
    plain: bool = False,
    in_this_project: bool = False,
    first_action: str | None = None,
    load_features: "Callable[[], list[AppFeature]]" = features.for_app,
) -> None:
    if not (plain or has_screen()):
        raise CoalitionError(
            "no_terminal",
            f"The app needs a terminal. To follow a room from here, run: coalition tail {room or 'lobby'}",
        )
    with place.as_person("open the app").endpoint() as endpoint:
        endpoint.warm_up()
        gc.set_threshold(500_000)  # No collection before the first frame. It is lowered once a room is open.
        from coalition_tui.tui.session.session import Session

        session = Session(place.home, place.settings, endpoint, load_features, room)
        if in_this_project and not place.ssh:
            session.begin_in_this_project()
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
