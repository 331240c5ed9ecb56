"""A host as a process of its own: its log, its signals, and a local host's exit when nobody needs it."""

import asyncio
import gc
import logging
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from typing import Any, Literal

from coalition_tui import __version__
from coalition_tui.local.home import Home, private_folder
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.limits import MIB
from coalition_tui.server.assembly import MakeFeatures, Started, start_host
from coalition_tui.server.listening import Listen
from coalition_tui.tasks import wait_at_most

log = logging.getLogger("coalition_tui")

_OPEN_FILES = 10_240  # OPEN_MAX, the most that setrlimit(2) takes on macOS.


class _WithoutValues(logging.Formatter):
    """A log format that leaves out an exception's text."""

    def formatException(self, info: Any) -> str:
        """Where it failed and with what type. An exception's own text can quote a message or a key."""
        if info[0]:
            return "".join(traceback.format_tb(info[2])) + str(info[0].__name__)
        return ""


def _start_logging(home: Home, *, to_terminal: bool) -> None:
    private_folder(home.log.parent)
    home.log.touch(mode=0o600)
    handlers: list[logging.Handler] = [RotatingFileHandler(home.log, maxBytes=2 * MIB, backupCount=1, encoding="utf-8")]
    if to_terminal:
        handlers.append(logging.StreamHandler(sys.stderr))
    for handler in handlers:
        handler.setFormatter(_WithoutValues("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=handlers)
    logging.raiseExceptions = False
    log.setLevel(logging.INFO)
    # These quote requests, and so users' text, when they complain.
    for library in ("a2a", "mcp"):
        logging.getLogger(library).setLevel(logging.CRITICAL)


def _allow_more_open_files() -> None:
    """Each connection takes one, and macOS begins with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def run_host(
    home: Home, settings: HostSettings, listen: Listen, kind: Literal["local", "server"], features: MakeFeatures
) -> None:
    """Serve until SIGTERM or SIGINT."""
    _start_logging(home, to_terminal=kind == "server")
    _allow_more_open_files()
    loop_factory: Callable[[], asyncio.AbstractEventLoop] | None = None
    if sys.platform != "win32":
        import uvloop

        loop_factory = uvloop.new_event_loop
    with asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(_serve(home, settings, listen, kind, features))


async def _serve(
    home: Home, settings: HostSettings, listen: Listen, kind: Literal["local", "server"], features: MakeFeatures
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with start_host(home, settings, listen, kind, features) as started:
        log.info("Coalition %s is listening at %s", __version__, listen.public_url or started.file.url)
        gc.freeze()
        gc.set_threshold(20_000)
        idle_seconds = settings.idle_minutes * 60
        while not stop.is_set():
            await wait_at_most(min(5, idle_seconds / 4), stop.wait())
            if kind == "local" and _idle_for(started) >= idle_seconds:
                log.info("Nobody has used this host for %g minutes", settings.idle_minutes)
                stop.set()
    log.info("Stopped")


def _idle_for(started: Started) -> float:
    host = started.host
    working = any(not call.wait for room in host.rooms.values() for call in room.running)
    if working or host.presence.anyone():
        host.last_used = time.monotonic()
    return time.monotonic() - host.last_used
