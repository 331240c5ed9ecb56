"""The `coalition` command, and how it ends."""

import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NoReturn

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line


def _fail(message: str, status: int) -> NoReturn:
    print(f"coalition: {one_line(message)}", file=sys.stderr)
    sys.exit(status)


def _run(words: list[str]) -> None:
    """The parser takes long to load, so what must start quickly goes around it."""
    if not words and "_COALITION_COMPLETE" not in os.environ:
        from coalition_tui.cli.launch import run_app_quickly

        run_app_quickly()
        return
    if words[:1] == ["mcp"]:
        from coalition_tui.cli import bridge

        if words[1:] == [bridge.IF_WRAPPED]:
            bridge.serve_if_wrapped()
            return
        if options := bridge.plain_options(words[1:]):
            bridge.serve(**options)
            return
    from coalition_tui.cli import parser

    parser.run(words)


def main() -> None:
    run_as_a_command(lambda: _run(sys.argv[1:]))


def _fill_closed_streams() -> None:
    """Put the null device in the place of each standard stream that the caller has closed."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # In this order each gets its own number, which is the lowest free one.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, closefd=False))


def _reopen(name: Literal["stdout", "stderr"]) -> None:
    """Give a standard stream a buffer, and let it replace what it cannot encode.

    With no buffer, as under PYTHONUNBUFFERED, Python drops the rest of a write that a signal cuts short.
    """
    stream = getattr(sys, name)
    reopened = os.fdopen(stream.fileno(), "w", encoding=stream.encoding, errors="replace", closefd=False)
    reopened.reconfigure(line_buffering=stream.line_buffering or stream.write_through)
    setattr(sys, name, reopened)
    setattr(sys, f"__{name}__", reopened)  # Textual draws on this one.


def _end_the_output() -> None:
    """Write what still can be written, and drop the rest. Python would try that again as it exits, and complain."""
    with suppress(OSError):
        sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run_as_a_command(run: Callable[[], None]) -> None:
    _fill_closed_streams()
    _reopen("stdout")
    _reopen("stderr")
    warnings.showwarning = lambda message, *_, **__: print(f"coalition: warning: {message}", file=sys.stderr)
    try:
        run()
        sys.stdout.flush()
    except CoalitionError as error:
        _fail(error.message, 2 if error.code == "usage" else 1)
    except BrokenPipeError:
        _end_the_output()
    except OSError as error:
        _end_the_output()
        _fail(f"{error.filename or 'A file'}: {error.strerror or error}.", 1)
    except KeyboardInterrupt:
        sys.exit(130)
