"""Starting and stopping every part of a host, in order."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

from filelock import Timeout

from coalition_tui.host.access import imports, room_admin
from coalition_tui.host.access.room_creation import found_host
from coalition_tui.host.host import Host
from coalition_tui.host.orphans import Orphans
from coalition_tui.host.supervisor import Supervisor
from coalition_tui.host.tools.room_tools import ROOM_TOOLS
from coalition_tui.host.tools.toolbox import Toolbox
from coalition_tui.host.work.runner_connections import RunnerConnections
from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.local.host_file import HostFile, lock, read_host_file
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.server.app import endpoints
from coalition_tui.server.feature import HostFeature
from coalition_tui.server.listening import Listen, answering
from coalition_tui.server.services import Lending, Services
from coalition_tui.server.sign_in import signing_in
from coalition_tui.store import open_database

log = logging.getLogger(__name__)


MakeFeatures = Callable[[Host, Home], list[HostFeature]]


@dataclass
class Started:
    """A host that is answering."""

    host: Host
    file: HostFile


@asynccontextmanager
async def start_host(
    home: Home,
    settings: HostSettings,
    listen: Listen,
    kind: Literal["local", "server"],
    features: MakeFeatures,
    on_activity: Callable[[Activity], object] | None = None,
) -> AsyncIterator[Started]:
    listen.check()
    async with AsyncExitStack() as stack:
        _take_home(home, stack)
        listener = stack.enter_context(_bind(home, listen, kind))
        database = await asyncio.to_thread(open_database, settings.database or str(home.database))
        host = Host(database, settings, kind, on_activity)
        installed = features(host, home)
        host.install(installed)
        stack.push_async_callback(host.commits.close)
        stack.callback(host.quotas.save_all)
        for feature in host.features:
            if feature.close:
                stack.push_async_callback(feature.close)
        await found_host(host)
        home.drop_token_files()
        orphans = Orphans(host)
        runners = RunnerConnections(host)
        with suppress(CoalitionError):  # With a full disk the host still starts, and serves reads.
            await orphans.sweep()
            await runners.sweep()

        toolbox = Toolbox(host, [*ROOM_TOOLS, *(tool for feature in installed for tool in feature.tools)])
        certificate = str(listen.certificate.absolute()) if listen.certificate else None
        elsewhere = "postgresql://" if database.shared else settings.database
        url = listen.url(listener.getsockname()[1])
        sign_in_socket = await stack.enter_async_context(signing_in(host, home))
        file = HostFile(url, os.getpid(), kind, sign_in_socket, certificate, elsewhere, settings.vault)
        public_url = listen.public_url and listen.public_url.rstrip("/")
        lending = Lending(host, home)
        services = Services(host, toolbox, runners, lending, public_url)
        app = await stack.enter_async_context(endpoints(services, installed, listen.host_names))
        await stack.enter_async_context(answering(app, listener, listen))
        stack.callback(host.begin_closing)
        chores = [_keep_house(host, orphans, services.runners), _erase_what_is_due(host), host.quotas.keep_measuring()]
        for work in (*chores, Supervisor(host).run()):
            stack.push_async_callback(_cancel, asyncio.create_task(work))
        file.write(home)
        stack.callback(home.host_file.unlink, missing_ok=True)
        yield Started(host, file)


def _take_home(home: Home, stack: AsyncExitStack) -> None:
    """One home has one host. A client's probe holds the lock for a moment, hence the short wait."""
    try:
        stack.enter_context(lock(home, "host").acquire(timeout=0.5, poll_interval=0.01))
    except Timeout:
        other = read_host_file(home)
        where = f" at {other.url} (pid {other.pid})" if other else ""
        raise CoalitionError(
            "host_running", f"A host already runs in this home{where}. Run `coalition stop`, or set COALITION_HOME."
        ) from None
    home.host_file.unlink(missing_ok=True)
    (home.run / "stopped").unlink(missing_ok=True)


def _bind(home: Home, listen: Listen, kind: str) -> socket.socket:
    """The local host keeps its port from one start to the next, so that agents' set-ups stay right."""
    if kind != "local":
        return listen.bind()
    last_port = (read_if_there(home.run / "port") or "").strip()
    if last_port.isdecimal() and int(last_port) < 2**16:
        try:
            return replace(listen, port=int(last_port)).bind()
        except CoalitionError:
            log.warning(
                "Port %s is taken, so the host moves. Agents set up with its address need the new one", last_port
            )
    listener = listen.bind()
    write_atomically(home.run / "port", str(listener.getsockname()[1]), durable=False)
    return listener


async def _keep_house(host: Host, orphans: Orphans, runners: RunnerConnections) -> None:
    while True:
        with suppress(CoalitionError):
            await orphans.sweep()
            await runners.sweep()
            host.presence.share_if_stale()
        await asyncio.sleep(1)


async def _erase_what_is_due(host: Host) -> None:
    while True:
        with suppress(CoalitionError):
            await room_admin.erase_leftovers(host)
            await imports.drop_if_abandoned(host)
            await host.scrubber.scrub()
        await asyncio.sleep(1)


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
