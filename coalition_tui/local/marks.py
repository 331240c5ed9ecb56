"""The mark on an agent's processes.

On Linux a hard resource limit is inherited through `fork`, `exec`, `setsid` and `env -i`, outlasts the runner, and
cannot be raised again. The mark lowers the one on file locks, which the kernel has not enforced since 2.4.25. It is
relative, so an agent can still be the person of a scratch host that it starts for its own tests.
"""

import os
import resource
import sys
from contextlib import suppress

_RLIMIT_LOCKS = 10  # Python has no name for it.
UNMARKED = 2**62
_LEAST_UNIQUE = 2**50  # Below this an administrator has set the limit, and other processes may share a mark.
MARKED = [sys.executable, "-I", __file__]
"""Before a command, this marks it. It is for where a library starts the process."""


def new_mark() -> int:
    """A limit for one agent. It is drawn by chance, so that it also tells that agent's processes from all others."""
    own = limit_of(0)
    if own < _LEAST_UNIQUE:
        return max(0, own - 1)
    return own - 1 - int.from_bytes(os.urandom(5))


def mark_this_process(mark: int | None = None) -> None:
    """Call it just before this process becomes an agent's program."""
    if sys.platform == "linux":
        limit = new_mark() if mark is None else mark
        resource.setrlimit(_RLIMIT_LOCKS, (limit, limit))


def limit_of(pid: int) -> int:
    if sys.platform != "linux":
        return UNMARKED
    _, hard = resource.prlimit(pid, _RLIMIT_LOCKS)
    if hard == resource.RLIM_INFINITY:
        return UNMARKED
    return hard


def bears_mark(pid: int, mark: int) -> bool:
    with suppress(OSError):
        return mark >= _LEAST_UNIQUE and limit_of(pid) == mark
    return False


if __name__ == "__main__":
    mark_this_process()
    os.execvp(sys.argv[1], sys.argv[1:])
