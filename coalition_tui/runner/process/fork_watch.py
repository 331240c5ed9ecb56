"""Following an agent's commands on macOS, where one that has left its parent shows no mark.

The system hides the environment of its own programs, and has no subreaper. kqueue(2) does tell when a process forks
or exits. At each such event the tree is looked over, and what shares a session with a member is a member.
"""

import asyncio
import os
import select
import sys
from contextlib import suppress

import psutil


def session_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


class ForkWatch:
    """The processes that have been seen to descend from one. Elsewhere than on macOS it sees none."""

    def __init__(self, root: int) -> None:
        self.pids: set[int] = set()
        self._sessions: set[int | None] = {root}
        if sys.platform == "darwin":
            self._queue = select.kqueue()
            asyncio.get_running_loop().add_reader(self._queue.fileno(), self._look)
            self._look()

    def _look(self) -> None:
        if sys.platform == "darwin":
            self._queue.control(None, 1000, 0)
            members = self.members()
            for pid in members - self.pids:
                notes = select.KQ_NOTE_FORK | select.KQ_NOTE_EXIT
                event = select.kevent(pid, select.KQ_FILTER_PROC, select.KQ_EV_ADD | select.KQ_EV_CLEAR, notes)
                with suppress(OSError):
                    self._queue.control([event], 0)
            self.pids = members
            # A session's number can be given out again once it is empty, so only living ones are kept.
            self._sessions = set(map(session_of, members)) - {None}

    def members(self) -> set[int]:
        parents = {process.pid: process.info["ppid"] for process in psutil.process_iter(["ppid"])}
        members = {pid for pid in parents if pid in self.pids or session_of(pid) in self._sessions}
        while children := {pid for pid, parent in parents.items() if parent in members} - members:
            members |= children
        return members

    def close(self) -> None:
        if sys.platform == "darwin" and not self._queue.closed:
            asyncio.get_running_loop().remove_reader(self._queue.fileno())
            self._queue.close()
