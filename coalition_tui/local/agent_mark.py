"""Telling an agent's processes from the person's, though both run as the same user.

A process is an agent's if it descends from one. Linux also lets us mark it for good: a hard resource limit is inherited
through `fork`, `exec`, `setsid` and `env -i`, outlasts the runner, and cannot be raised again. The mark lowers the one
on file locks, which the kernel has not enforced since 2.4.25. It is relative, so an agent can still be the person of a
scratch host that it starts for its own tests.
"""

import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from coalition_tui.local.home import Home, exclusively, is_locked, private_folder
from coalition_tui.protocol.errors import CoalitionError

_RLIMIT_LOCKS = 10  # Python has no name for it.
_UNMARKED = 2**62
_LEAST_UNIQUE = 2**50  # Below this an administrator has set the limit, and other processes may share a mark.


def new_mark() -> int:
    """A limit for one agent. It is drawn by chance, so that it also tells that agent's processes from all others."""
    own = _limit_of(0)
    if own < _LEAST_UNIQUE:
        return max(0, own - 1)
    return own - 1 - int.from_bytes(os.urandom(5))


def mark_this_process(mark: int | None = None) -> None:
    """Call it just before this process becomes an agent's program."""
    if sys.platform == "linux":
        limit = new_mark() if mark is None else mark
        resource.setrlimit(_RLIMIT_LOCKS, (limit, limit))


def bears_mark(pid: int, mark: int) -> bool:
    with suppress(OSError):
        return mark >= _LEAST_UNIQUE and _limit_of(pid) == mark
    return False


def _limit_of(pid: int) -> int:
    if sys.platform != "linux":
        return _UNMARKED
    _, hard = resource.prlimit(pid, _RLIMIT_LOCKS)
    if hard == resource.RLIM_INFINITY:
        return _UNMARKED
    return hard


def require_person(home: Home, pid: int, deed: str) -> None:
    """Refuse a process that is an agent's, or that cannot be looked at."""
    import psutil

    from coalition_tui.local.local_runners import runner_above

    try:
        if not pid:  # It is in a namespace that this process cannot see into.
            raise ProcessLookupError
        runner = runner_above(home, pid)
        is_marked = _limit_of(pid) < _limit_of_the_person(home)
    except (psutil.Error, OSError):
        problem = f"Only a person can {deed}, and this process cannot be checked. Is it in another container?"
        raise CoalitionError("forbidden", problem) from None
    if runner or is_marked:
        whose = f"the agent {runner.agent}" if runner else "an agent"
        raise CoalitionError("forbidden", f"This process was started by {whose}. Only a person can {deed}.")


@contextmanager
def known_as_the_person(home: Home) -> Iterator[None]:
    """While this process runs an agent's code, that can be told from the person even if no runner is there."""
    file = private_folder(home.run / "people") / f"{os.getpid()}.{os.urandom(4).hex()}"
    with exclusively(file):
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


def _limit_of_the_person(home: Home) -> int:
    """The person started the runners, whoever has started this process."""
    from coalition_tui.local.local_runners import runners

    pids = [runner.pid for runner in runners(home)]
    pids += [int(file.stem) for file in home.run.glob("people/*") if is_locked(file)]
    limits = [_limit_of(0)]
    for pid in pids:
        with suppress(OSError):
            limits.append(_limit_of(pid))
    return max(limits)


def require_being_the_person(home: Home, deed: str) -> None:
    """The same check on this process, for what works on the home's files and asks no host."""
    is_known_to_be_unmarked = sys.platform == "linux" and _limit_of(0) == _UNMARKED
    if not is_known_to_be_unmarked:  # Which spares the app's start the look at other processes.
        require_person(home, os.getpid(), deed)
