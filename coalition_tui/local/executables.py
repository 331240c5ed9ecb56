"""Checking that a program which a person named can be run, and saying why not."""

import os
import shutil
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError, quoted


def require_executable(program: str) -> None:
    """`program` is a path, or a name to look for on the PATH."""
    if not shutil.which(program):
        raise CoalitionError("no_command", _why_it_cannot_run(program))


def _why_it_cannot_run(program: str) -> str:
    name = quoted(program)
    is_there = os.access(program, os.F_OK)
    if not is_there and "/" in program:
        return f"There is no file {name}."
    if not is_there:
        return f"No program {name} on the PATH. Give its full path."
    if Path(program).is_dir():
        return f"{name} is a folder. Give the program to run."
    if not os.access(program, os.X_OK):
        return f"{name} is not executable. Use chmod +x, or put what runs it first, such as python."
    return f"{name} is in this folder, not on the PATH. Put ./ before its name."
