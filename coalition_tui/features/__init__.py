"""The lists of features. Only `cli`, `embed` and `api` read them: the core imports no feature."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typer import Typer

    from coalition_tui.connection.link import Link
    from coalition_tui.host.host import Host
    from coalition_tui.local.home import Home
    from coalition_tui.runner.runner import Companion, Runner
    from coalition_tui.server.feature import HostFeature
    from coalition_tui.tui.view import AppFeature


def for_host(host: Host, home: Home) -> list[HostFeature]:
    from coalition_tui.features.hosted import host as hosted
    from coalition_tui.features.hosted.allowance import SharedModel
    from coalition_tui.features.hosted.models import Model
    from coalition_tui.features.party import host as party
    from coalition_tui.features.steward import host as steward
    from coalition_tui.features.table import host as table
    from coalition_tui.features.tasks import host as tasks

    model = Model(host.settings)
    shared = SharedModel(host, model)
    return [
        hosted.feature(host, shared),
        steward.feature(host, table.confidences),
        table.feature(host, shared),
        party.feature(host, home, model),
        tasks.feature(host),
    ]


def for_runner(runner: Runner, link: Link, home: Home) -> list[Companion]:
    from coalition_tui.features.party.runner import PartyCompanion
    from coalition_tui.features.tasks.runner import TaskCompanion

    return [TaskCompanion(runner, link, home), PartyCompanion(runner, link)]


# Each has an `app` module with a `FEATURE`, and may have a `cli` module with `commands`.
_IN_THE_APP = [
    "tasks",
    "hosted",
    "table",
    "party",
]


def for_app() -> list[AppFeature]:
    return [import_module(f"{__name__}.{name}.app").FEATURE for name in _IN_THE_APP]


def shell_commands() -> list[Typer]:
    """Apart from `for_app`, so that a command does not wait for the app's imports."""
    modules = [f"{__name__}.{name}.cli" for name in _IN_THE_APP]
    return [import_module(module).commands for module in modules if find_spec(module)]
