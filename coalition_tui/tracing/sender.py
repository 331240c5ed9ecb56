"""Reporting calls from a thread of its own, with no runner. Whoever adds one never waits, and never gets an error."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from coalition_tui.connection.agent_keys import act_as
from coalition_tui.connection.endpoints import HomeHost, endpoint_for
from coalition_tui.connection.failures import pauses
from coalition_tui.connection.link import Link
from coalition_tui.connection.reporter import Reporter, is_own_host, post_reports
from coalition_tui.local.home import Home
from coalition_tui.local.host_process import running_host
from coalition_tui.local.settings import load_settings
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import CallReport, SpanReport
from coalition_tui.tracing.running_calls import RunningCalls

log = logging.getLogger("coalition")
Made = Callable[[], Iterable[CallReport | SpanReport]]

_PAUSE_SECONDS = 0.05
_MOST_WAITING = 20_000
_LONGEST_DRAIN_SECONDS = 60
_HOST_START_SECONDS = 30
LAST_REPORTS_SECONDS = 10


class _NoThreads(ThreadPoolExecutor):
    """Python starts no thread while it exits, which is when the last reports go. This loop has nobody to hold up."""

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(work(*arguments, **named))
        return done


class Sender:
    """A thread that sends a program's reports to the host."""

    def __init__(self, agent: str, room: str, *, trust_host: bool, each_round: Made = tuple) -> None:
        self._agent = agent
        self._room = room
        self._trust_host = trust_host
        self._each_round = each_round
        self._waiting: deque[Made] = deque(maxlen=_MOST_WAITING)
        self._has_sent_all = False
        self._is_closing = False
        self._host_is_starting = True
        self._thread = threading.Thread(target=self._run, name="coalition", daemon=True)
        self._thread.start()

    def add(self, make: Made) -> None:
        """`make` is called later, on the sender's thread."""
        self._waiting.append(make)

    def close(self, seconds: float = LAST_REPORTS_SECONDS) -> None:
        """It waits that long for the last reports, and longer only for a local host that it has started."""
        if self._is_closing or not self._thread.is_alive():
            return
        self._is_closing = True
        deadline = time.monotonic() + _HOST_START_SECONDS
        while self._host_is_starting and self._thread.is_alive() and time.monotonic() < deadline:
            self._thread.join(_PAUSE_SECONDS)
        self._thread.join(seconds)
        if not self._has_sent_all:
            log.warning("Coalition's host did not take the last calls of %s, so they are not shown.", self._agent)

    def _run(self) -> None:
        try:
            with asyncio.Runner() as runner:
                runner.get_loop().set_default_executor(_NoThreads())
                runner.run(self._send())
        except CoalitionError as error:
            log.warning("Coalition shows no calls of %s: %s", self._agent, error.message)
        except Exception:
            log.warning("Coalition shows no more calls of %s.", self._agent, exc_info=True)

    async def _join(self) -> tuple[Link, bool]:
        """The agent's link, and whether the host is this home's."""
        home = Home.find()
        settings = load_settings(home)
        endpoint = endpoint_for(home, settings)
        self._host_is_starting = isinstance(endpoint, HomeHost) and running_host(home) is None
        waits = pauses()
        while True:
            try:
                link = await act_as(Link(endpoint), home, settings, self._agent, room=self._room, create=True)
                return link, await is_own_host(link, home)
            except CoalitionError as error:
                if not error.retryable:
                    raise
            finally:
                self._host_is_starting = False
            await asyncio.sleep(min(1, next(waits)))

    async def _send(self) -> None:
        link, is_at_home = await self._join()
        reporter = Reporter(partial(post_reports, link, self._room), host_is_trusted=self._trust_host or is_at_home)
        reporting = asyncio.create_task(reporter.run())
        calls = RunningCalls(reporter)
        while not self._is_closing:
            self._take(calls)
            calls.renew_if_due()
            await asyncio.sleep(_PAUSE_SECONDS)
        self._take(calls)
        calls.fail_all()
        self._has_sent_all = await reporter.drain(_LONGEST_DRAIN_SECONDS)
        reporting.cancel()
        await link.close()

    def _take(self, calls: RunningCalls) -> None:
        self._waiting.append(self._each_round)
        for _ in range(len(self._waiting)):
            try:
                for report in self._waiting.popleft()():
                    calls.add(report)
            except Exception:
                log.debug("A call could not be reported.", exc_info=True)
