"""All the commands under one parser. Each module imports what it needs only when its command runs."""

import os
import sys
from functools import cache
from typing import Any

import typer

from coalition_tui import features
from coalition_tui.cli.commands import (
    agents,
    app,
    archive,
    calls,
    doctor,
    hosts,
    landing,
    operating,
    options,
    people,
    reviewing,
    scripts,
    starting,
    tail,
    team,
    tools,
    tracing,
    web,
    wrap,
)
from coalition_tui.cli.sections import InSections
from coalition_tui.local.program import Caller
from coalition_tui.protocol.errors import CoalitionError

cli = typer.Typer(
    name="coalition",
    cls=InSections,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.callback(invoke_without_command=True)(app.root)
_FOR_AGENTS = (starting, team, options, wrap, operating, reviewing, landing, tracing, calls, tools)
for module in (app, *_FOR_AGENTS, scripts, tail, agents, hosts, people, archive, web, doctor):
    cli.add_typer(module.commands)
for commands in features.shell_commands():
    cli.add_typer(commands)


def _spread_lists(arguments: list[str]) -> list[str]:
    """`--only ann bob` becomes `--only ann --only bob`: Typer has no option that takes several words."""
    spread: list[str] = []
    listing = None
    for at, argument in enumerate(arguments):
        if argument == "--":
            return spread + arguments[at:]
        if argument.startswith("-"):
            listing = argument if argument in ("--only", "--allow") else None
        elif listing and spread[-1] != listing:
            spread.append(listing)
        spread.append(argument)
    return spread


def _with_lists_as_text(arguments: list[str]) -> list[str]:
    """A pasted list begins with a dash, and would be taken for an option."""
    if "task" not in arguments:
        return arguments
    return [f"\n{argument}" if argument.startswith("- ") else argument for argument in arguments]


@cache
def root_command() -> Any:
    return typer.main.get_command(cli)


def run(arguments: list[str], caller: Caller | None = None) -> None:
    """`caller` is the person's process, if this one only works for it."""
    command = root_command()
    try:
        if "_COALITION_COMPLETE" in os.environ:
            command(prog_name="coalition")
        # Not through Typer's own main, which turns a closed pipe into a failure.
        with command.make_context("coalition", _spread_lists(_with_lists_as_text(arguments))) as context:
            context.meta["caller"] = caller
            command.invoke(context)
    except typer.Exit as done:
        sys.exit(done.exit_code)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", "coalition")
        problem = error.format_message()
        if not problem.endswith((".", "?")):
            problem += "."
        raise CoalitionError("usage", f"{problem} See `{where} --help`.") from None
