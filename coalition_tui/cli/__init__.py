"""The `coalition` command. Each module imports what it needs only when its command runs."""

import io
import os
import sys
import warnings
from typing import NoReturn

import typer

from coalition_tui.cli import agents, app, archive, doctor, hosts, party, people, scripts, tail, web
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line

cli = typer.Typer(
    name="coalition",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.callback(invoke_without_command=True)(app.root)
for module in (app, scripts, tail, agents, hosts, people, archive, party, web, doctor):
    cli.add_typer(module.commands)


def _fail(message: str, status: int) -> NoReturn:
    print(f"coalition: {one_line(message)}", file=sys.stderr)
    sys.exit(status)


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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    warnings.showwarning = lambda message, *_, **__: print(f"coalition: warning: {message}", file=sys.stderr)
    command = typer.main.get_command(cli)
    try:
        if "_COALITION_COMPLETE" in os.environ:
            command(prog_name="coalition")
        # Not through Typer's own main, which turns a closed pipe into a failure.
        with command.make_context("coalition", _spread_lists(sys.argv[1:])) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as done:
        sys.exit(done.exit_code)
    except CoalitionError as error:
        _fail(error.message, 2 if error.code == "usage" else 1)
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", "coalition")
        _fail(f"{error.format_message()} See `{where} --help`.", error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains as it exits.
    except OSError as error:
        _fail(f"{error.filename or 'A file'}: {error.strerror or error}.", 1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
