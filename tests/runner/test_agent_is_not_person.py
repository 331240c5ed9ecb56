"""An agent's processes cannot act as its person, however they hide."""

import json
import re
import shlex
import signal
import sys

import psutil
import pytest

from coalition_tui.client import connect
from coalition_tui.local import local_runners
from coalition_tui.local.ending import send_signal
from coalition_tui.local.home import Home
from tests.support.members import Member
from tests.support.processes import COALITION, is_alive
from tests.support.team import ACP_AGENT
from tests.support.waiting import until

pytestmark = pytest.mark.system

TOKEN = re.compile(rb"coal_[0-9a-f]{48}")
# It leaves out the command's own refusal, and asks the socket itself.
ASK = """
import socket, sys
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(sys.argv[1])
    connection.sendall(sys.argv[2].encode() + b"\\n")
    print(connection.makefile().readline())
"""


def asking(socket, request):
    return shlex.join([sys.executable, "-c", ASK, socket, json.dumps(request)])


async def printed_by(agent, sam, command):
    """What a command prints that the agent runs, also one that goes on after its shell has ended."""
    (agent.folder / "inner.sh").write_text(f"({command}) > out.new 2>&1; mv out.new out")
    await sam.say(f"@{agent.id} run:sh+outer.sh say:done")
    await until((agent.folder / "out").exists)
    return (agent.folder / "out").read_text()


HIDING = {
    "plainly": "sh inner.sh",
    "detached": "env -i setsid -f /bin/sh -c 'sleep 0.3; exec /bin/sh inner.sh' > /dev/null",
    "unannounced": 'rm "$COALITION_HOME"/run/runners/*.json; sh inner.sh',
    "orphaned": "exec env -i setsid -f /bin/sh -c 'kill -9 WATCHDOG RUNNER; sleep 0.3; /bin/sh inner.sh' >/dev/null",
}


@pytest.mark.parametrize("how", HIDING)
async def test_the_host_gives_no_token_to_an_agents_process(machine, sam, home, start_agent, how):
    bot = await start_agent()
    (runner,) = local_runners.runners(Home.at(home))
    process = runner.process
    (watchdog,) = [child for child in process.children() if "coalition-watchdog" in child.cmdline()]
    script = HIDING[how].replace("RUNNER", str(runner.pid)).replace("WATCHDOG", str(watchdog.pid))
    (bot.folder / "outer.sh").write_text(script)
    try:
        answer = json.loads(await printed_by(bot, sam, asking(machine.host_file().socket, {})))
    finally:
        send_signal([process], signal.SIGTERM)
    assert answer["error"]["code"] == "forbidden"


@pytest.mark.parametrize("about", ["control", "requests", "state", "address"])
async def test_a_runner_takes_nothing_from_another_agent(sam, home, start_agent, about):
    victim = await start_agent(id="victim")
    await sam.say("@victim ask:rm")
    request = await victim.request()
    (runner,) = local_runners.runners(Home.at(home))
    bot = await start_agent()
    (bot.folder / "outer.sh").write_text(HIDING["detached"])
    control = {"kind": "answer", "request": request["id"], "option": "allowed"}
    answer = json.loads(await printed_by(bot, sam, asking(runner.socket, {"about": about, "control": control})))
    assert "started by the agent bot" in answer["error"]["message"]
    assert await victim.request() == request


async def test_a_runner_takes_no_private_word_from_its_own_agent(sam, home, start_agent):
    bot = await start_agent()
    (runner,) = local_runners.runners(Home.at(home))
    (bot.folder / "outer.sh").write_text(HIDING["plainly"])
    word = {"about": "control", "control": {"kind": "tell", "text": "say:obeyed"}}
    assert "forbidden" in await printed_by(bot, sam, asking(runner.socket, word))


async def test_a_detached_command_still_speaks_as_the_agent_and_is_collected(sam, start_agent):
    bot = await start_agent()
    (bot.folder / "outer.sh").write_text("setsid -f sh inner.sh > /dev/null")
    pid = await printed_by(bot, sam, f"{COALITION} say lobby later; echo $$")
    await bot.says("later")
    await until(lambda: not psutil.pid_exists(int(pid)))


async def test_an_agent_can_be_the_person_of_a_scratch_host(sam, start_agent):
    bot = await start_agent()
    (bot.folder / "outer.sh").write_text(HIDING["plainly"])
    scratch = f"env -i COALITION_HOME={bot.folder}/scratch {COALITION}"
    assert "lobby" in await printed_by(bot, sam, f"{scratch} rooms; {scratch} stop")


async def test_no_file_of_the_home_and_no_agents_environment_holds_a_token(machine, home, tmp_path):
    await machine.run("start", "bot", "--dir", tmp_path, "--", *ACP_AGENT)
    for command in (
        ["token"],
        ["connect", "writer"],
        ["rotate", "writer"],
        ["say", "lobby", "hi", "--agent", "writer"],
    ):
        assert (await machine.run(*command)).status == 0
    assert [file for file in home.rglob("*") if file.is_file() and TOKEN.search(file.read_bytes())] == []
    (runner,) = local_runners.runners(Home.at(home))
    assert not any("coal_" in json.dumps(one.environ()) for one in (runner.process, *runner.process.children()))


async def test_the_tokens_that_an_earlier_release_kept_leave_the_disk_and_still_work(hosts, sam, writer, home):
    (home / "keys/agents/host").mkdir(parents=True)
    (home / "keys/agents/host/writer").write_text(writer.token)
    (home / "keys/owner").write_text(sam.token)
    await hosts.start()
    assert list((home / "keys").iterdir()) == []
    assert (await sam.say("me"))["author"]["id"] == "sam" and (await writer.say("too"))["author"]["id"] == "writer"


async def test_a_printed_token_is_the_same_until_it_is_rotated(machine):
    token = (await machine.run("token")).out.strip()
    assert (await machine.run("token", "--json")).json()["token"] == token
    await machine.run("rotate")
    assert await Member(machine.host_file().url, token).refused("GET", "") == (401, "unauthorized")
    assert (await machine.run("rooms")).status == 0


async def test_an_open_client_signs_in_again_after_a_restart(machine):
    async with connect() as client:
        await client.send("lobby", "before")
        pid = machine.host_file().pid
        await machine.run("restart")
        assert not is_alive(pid)
        assert (await client.send("lobby", "after")).text == "after"
