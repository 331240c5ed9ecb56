"""Where the spans of a program under `watch` arrive. What the host is not to keep of them never leaves this process."""

import asyncio
import importlib
import itertools
import json
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from coalition_tui.connection.host import HostClient
from coalition_tui.connection.link import Link
from coalition_tui.connection.reporter import Reporter, post_reports
from coalition_tui.local.async_socket import socket_folder
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import CallReport
from coalition_tui.protocol.reporting.spans import Span
from coalition_tui.protocol.reporting.tracebacks import error_in
from coalition_tui.server.listening import Listen, answering
from coalition_tui.server.otlp import spans_in
from coalition_tui.tracing.running_calls import RunningCalls
from coalition_tui.tracing.sender import LAST_REPORTS_SECONDS, log
from coalition_tui.tracing.watched_calls import EXPORTER, Reports, WatchedCalls

_LARGEST_BATCH = 256 * limits.MIB
_ASK_AGAIN_SECONDS = 1
_LOOK_AGAIN_SECONDS = 0.25


class WaysIn(NamedTuple):
    """How a program hands its spans over."""

    endpoint: str
    """For OTLP over HTTP. Its path is a secret, so no header is needed, and none can stray to another collector."""
    socket: str
    """For what is injected into Python."""


class Collector:
    """Takes spans from the watched program, and reports them as the agent's calls."""

    def __init__(self, persons_link: Link, agents_link: Link, agent: str, room: str) -> None:
        self.has_had_a_span = False
        self.has_had_a_call = False
        self.has_sent_all = False
        self._host = HostClient(persons_link)
        self._agent = agent
        self._reporter = Reporter(partial(post_reports, agents_link, room), host_is_trusted=False)
        self._running = RunningCalls(self._reporter)
        self._calls = WatchedCalls()
        self._processes = itertools.count(EXPORTER + 1)
        self._lines_read = 0
        self._readers: set[asyncio.Task[None]] = set()

    @property
    def sends_values(self) -> bool:
        return self._reporter.host_is_trusted

    @asynccontextmanager
    async def running(self) -> AsyncIterator[WaysIn]:
        await self._ask_about_capture()
        secret = secrets.token_hex(16)
        app = Starlette(routes=[Route(f"/{secret}/v1/{{signal}}", self._take_export, methods=["POST"])])
        listen = Listen()
        prices = asyncio.to_thread(importlib.import_module, "genai_prices")  # It would hold up the first call.
        work = (self._reporter.run(), self._follow_capture(), self._keep_up(), prices)
        tasks = list(map(asyncio.create_task, work))
        with listen.bind() as listener, socket_folder() as folder:
            ways_in = WaysIn(f"{listen.url(listener.getsockname()[1])}/{secret}", str(folder / "spans"))
            copies = await asyncio.start_unix_server(self._accept, ways_in.socket, limit=_LARGEST_BATCH)
            try:
                async with answering(app, listener, listen):
                    yield ways_in
                await self._read_the_rest()
                self._report(self._calls.after_a_process(EXPORTER, time.time_ns()))
                self._running.fail_all()
                self.has_sent_all = await self._reporter.drain(LAST_REPORTS_SECONDS)
            finally:
                copies.close()
                for task in (*tasks, *self._readers):
                    task.cancel()

    async def _read_the_rest(self) -> None:
        """A child of the program may hold its socket open, or write on, for good."""
        deadline = time.monotonic() + LAST_REPORTS_SECONDS
        read_before = -1
        while self._readers and self._lines_read > read_before and time.monotonic() < deadline:
            read_before = self._lines_read
            await asyncio.wait(self._readers, timeout=1)

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_AGAIN_SECONDS)
            self._report(self._calls.due(time.time_ns()))
            self._running.renew_if_due()

    async def _ask_about_capture(self) -> None:
        with suppress(CoalitionError):
            self._reporter.host_is_trusted = await self._host.is_capturing(self._agent)

    async def _follow_capture(self) -> None:
        while True:
            await asyncio.sleep(_ASK_AGAIN_SECONDS)
            await self._ask_about_capture()

    async def _take_export(self, request: Request) -> Response:
        """Metrics and logs follow the same variable here, and are dropped."""
        is_json = "json" in request.headers.get("content-type", "")
        if request.path_params["signal"] == "traces":
            packing = request.headers.get("content-encoding", "").lower()
            try:
                spans = spans_in(await request.body(), is_json=is_json, packing=packing, most_bytes=_LARGEST_BATCH)
            except CoalitionError as error:
                return Response(error.message, error.status)
            for span in sorted(spans, key=lambda span: span.began):
                self._report(self._calls.take_exported(span))
        if is_json:
            return Response(b"{}", media_type="application/json")
        return Response(media_type="application/x-protobuf")

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        reading = asyncio.create_task(self._read_copies(reader, writer))
        self._readers.add(reading)
        reading.add_done_callback(self._readers.discard)

    async def _read_copies(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        process = next(self._processes)
        with suppress(OSError, ValueError):
            async for line in reader:
                self._lines_read += 1
                self._report(self._calls.take(_span_in(line), process))
        self._report(self._calls.after_a_process(process, time.time_ns()))
        writer.close()

    def _report(self, reports: Reports) -> None:
        try:
            for report in reports:
                self.has_had_a_span = True
                self.has_had_a_call = self.has_had_a_call or isinstance(report, CallReport)
                self._running.add(report)
        except Exception as error:  # One odd span must not cost the program's other calls.
            log.warning("coalition: a call could not be read: %r", error)


def _span_in(line: bytes) -> Span:
    fields = json.loads(line)
    kind = fields["attributes"].get("error.type")
    error = error_in(fields.pop("is_error", False), fields.pop("message", ""), fields.pop("exception", {}), kind)
    return Span(**fields, error=error)
