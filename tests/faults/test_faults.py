"""Real processes, mistreated. `make soak` runs these for longer."""

import asyncio
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from tests.support.processes import COALITION, free_port
from tests.support.terminal import Terminal
from tests.support.traffic import SOAK, Proxy, Traffic
from tests.support.waiting import until

pytestmark = pytest.mark.system
NO_LIMIT = {"COALITION_RATE_LIMIT": "0"}


async def test_killing_the_host_under_load(machine):
    chance, port = random.Random(1), free_port()
    await machine.serve(port=port, variables=NO_LIMIT)
    sam = await machine.owner()
    async with Traffic(sam, [sam.url]) as traffic:
        for _ in range(100 if SOAK else 3):
            await traffic.grows(chance.randint(1, 40))
            await machine.kill_host()
            await machine.serve(port=port, variables=NO_LIMIT)
        await traffic.check_history()


async def test_a_call_that_was_running_at_a_crash_is_closed_as_failed(machine):
    await machine.serve(port=(port := free_port()))
    sam = await machine.owner()
    waiting = asyncio.create_task((await sam.add("writer")).tool("read_messages", wait_s=50))
    await until(sam.calls)
    await machine.kill_host()
    await asyncio.gather(waiting, return_exceptions=True)
    await machine.serve(port=port)
    assert [(data["status"], data["result"]) for data in await sam.calls()] == [
        ("started", None),
        ("failed", "the host stopped"),
    ]


async def test_cut_stalled_and_half_closed_connections(machine):
    chance = random.Random(2)
    await machine.serve(port=(port := free_port()), variables=NO_LIMIT)
    async with Proxy(port) as proxy, Traffic(await machine.owner(), [f"http://127.0.0.1:{proxy.port}"]) as traffic:
        for fault in ["cut", "half", "stall"] * (10 if SOAK else 1):
            await traffic.grows(chance.randint(5, 40))
            if fault == "stall":
                proxy.stall()
                await asyncio.sleep(chance.choice([4, 17]) if SOAK else 3.5)  # The stall is the fault, not a wait.
                proxy.resume()
            else:
                proxy.cut() if fault == "cut" else proxy.half_close(chance)
        await traffic.grows()
        await traffic.check_history()


async def test_killing_the_app_with_a_draft_and_messages_in_its_outbox(machine, other_machine):
    await machine.serve(port=(port := free_port()))
    sam = await machine.owner()
    async with Proxy(port) as proxy:
        remote = {"COALITION_SERVER": f"http://127.0.0.1:{proxy.port}", "COALITION_TOKEN": sam.token}
        app = Terminal(other_machine, COALITION, **remote)
        await app.shows("● live")
        proxy.stall()
        await app.press("first", "enter", "second", "enter", "a draft")
        await app.shows("pending", "▌ second", "│ a draft")
        await until(lambda: any(path.read_bytes() == b"a draft" for path in other_machine.home.rglob("drafts/lobby")))
        app.process.kill()
        proxy.resume()  # The first may now reach the host, with nobody left to hear the answer.
        again = Terminal(other_machine, COALITION, **remote)
        await again.shows("● live", "▌ second", "│ a draft")
        await again.hides("pending")
    assert await sam.texts() == ["first", "second"]


@pytest.mark.skipif(sys.platform != "linux", reason="changes another process's limits")
async def test_a_full_disk_refuses_writes_serves_reads_and_recovers(machine):
    server = await machine.serve(variables=NO_LIMIT)
    sam, limited = await machine.owner(), psutil.Process(server.pid)
    async with Traffic(sam, [sam.url]) as traffic:
        # No file of the host's can grow, which is how a full disk looks to it, and needs no privileges.
        limited.rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))
        assert await sam.refused("POST", "/messages", {"text": "no room"}) == (507, "disk_full")
        assert await sam.messages(q="sam") and not (await sam.http("GET", "/healthz")).is_success
        limited.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        await traffic.grows()
        await sam.ok("GET", "/healthz")
        await traffic.check_history()


async def test_ten_apps_at_once_start_one_host(machine):
    apps = [Terminal(machine, COALITION) for _ in range(10)]
    await until(lambda: all("● live" in app.text for app in apps), 120)
    assert (machine.home / "logs/host.log").read_text().count("is listening") == 1


STEPPED_HOST = """
import datetime, pathlib, sys
from coalition_tui.protocol import clock
from coalition_tui.cli import main

step = pathlib.Path(sys.argv.pop(1))

class Stepped(datetime.datetime):
    @classmethod
    def now(cls, zone=None):
        return super().now(zone) + datetime.timedelta(days=int(step.read_text() or 0))

clock.datetime = Stepped
main()
"""


async def test_stepping_the_hosts_clock(machine, tmp_path):
    (step := tmp_path / "days").write_text("0")
    command = [sys.executable, "-c", STEPPED_HOST, step, "serve", "--port", "0"]
    machine.adopt(subprocess.Popen(command, env=machine.environment(**NO_LIMIT), stderr=subprocess.DEVNULL))
    sam = await machine.owner()
    async with Traffic(sam, [sam.url]) as traffic:
        for days in (-400, 400, 0):
            step.write_text(str(days))
            await traffic.grows(20)
        await traffic.check_history()
    assert len({event["at"][:4] for event in await sam.events()}) == 3
    assert all(0 <= data["ms"] < 100_000 for data in await sam.calls() if data["status"] != "started")


@pytest.mark.parametrize("path", ["/v1/rooms/lobby/messages", "/mcp", "/a2a"])
async def test_a_huge_body_is_refused_without_being_read(sam, writer, path):
    for framing, body in [
        ("Content-Length: 10000000000", b""),
        ("Transfer-Encoding: chunked", b"7fffffff\r\n" + b" " * (2**20 + 9)),
    ]:
        reader, sending = await asyncio.open_connection("127.0.0.1", int(sam.url.rpartition(":")[2]))
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {writer.token}\r\n{framing}\r\n\r\n"
        sending.write(head.encode() + body)
        assert b"413" in await asyncio.wait_for(reader.readline(), 20)
        sending.close()


def newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


def scribbled(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xff" * 20_000 + content[28_192:])


@pytest.mark.parametrize(
    ("harm", "words"),
    [(newer, "newer"), (scribbled, "damaged"), (lambda path: path.write_bytes(b"not a database" * 99), "damaged")],
)
async def test_a_damaged_or_newer_database_is_reported_and_left_untouched(machine, hosts, sam, harm, words):
    await sam.say("something")
    await hosts.stop()
    harm(database := machine.home / "coalition.db")
    before = database.read_bytes()
    assert (await machine.run("serve", "--port", 0)).failed_with(words)
    assert (await machine.run("rooms")).failed_with(words)
    assert database.read_bytes() == before
