"""Checking that a program which a person named can be run, and saying why not."""

import os
import shutil
from pathlib import Path

from coalition_tui.protocol.errors import CoalitionError, quoted

_HEAD_BYTES = 1024


def require_executable(program: str) -> None:
    """`program` is a path, or a name to look for on the PATH."""
    found = shutil.which(program)
    if found is None:
        raise CoalitionError("no_command", _why_it_is_not_found(program))
    if fault := _fault_of_script(Path(found)):
        raise CoalitionError("no_command", f"{quoted(program)} {fault}")


def _why_it_is_not_found(program: str) -> str:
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


def _fault_of_script(file: Path) -> str:
    """Why the system would refuse its first line. The system's own error blames a missing file."""
    if not os.access(file, os.R_OK):
        return ""
    with file.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    has_shebang = head.startswith(b"#!")
    is_compiled = not has_shebang and b"\0" in head
    if is_compiled:
        return ""
    if not has_shebang:
        return "does not begin with a #! line. Add one, or put what runs it first."
    first_line = head.partition(b"\n")[0].removeprefix(b"#!")
    words = first_line.split()
    if not words:
        return "has an empty #! line."
    interpreter = words[0]
    name_ends_in_a_return = first_line.strip(b" \t") == interpreter + b"\r"
    if name_ends_in_a_return:
        return "has Windows line ends, which break its #! line."
    if not os.access(interpreter, os.X_OK):
        return f"names {quoted(os.fsdecode(interpreter))} in its #! line, and there is no such program."
    return ""
