"""Telling an agent's processes from the person's, though both run as the same user.

A process is an agent's if it descends from one, or if it bears a mark.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from coalition_tui.local.home import Home, exclusively, is_locked, private_folder
from coalition_tui.local.marks import UNMARKED, limit_of
from coalition_tui.protocol.errors import CoalitionError


def require_person(home: Home, pid: int, deed: str) -> None:
    """Refuse a process that is an agent's, or that cannot be looked at."""
    import psutil

    from coalition_tui.local.local_runners import runner_above

    try:
        if not pid:  # It is in a namespace that this process cannot see into.
            raise ProcessLookupError
        runner = runner_above(home, pid)
        is_marked = limit_of(pid) < _limit_of_the_person(home)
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
    limits = [limit_of(0)]
    for pid in pids:
        with suppress(OSError):
            limits.append(limit_of(pid))
    return max(limits)


def require_being_the_person(home: Home, deed: str) -> None:
    """The same check on this process, for what works on the home's files and asks no host."""
    is_known_to_be_unmarked = sys.platform == "linux" and limit_of(0) == UNMARKED
    if not is_known_to_be_unmarked:  # Which spares the app's start the look at other processes.
        require_person(home, os.getpid(), deed)
