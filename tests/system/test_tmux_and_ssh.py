import os
import shlex
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.processes import COALITION, free_port
from tests.support.repositories import sh
from tests.support.system import program
from tests.support.team import ACP_AGENT, Operated
from tests.support.terminal import Terminal
from tests.support.traffic import Proxy
from tests.support.waiting import until

pytestmark = pytest.mark.system


@pytest.fixture
def tmux(machine):
    with tempfile.TemporaryDirectory() as folder:
        base = [program("tmux"), "-u", "-S", f"{folder}/socket", "-f", os.devnull]

        def run(*arguments):
            return subprocess.run([*base, *arguments], env=machine.environment(), capture_output=True, text=True).stdout

        async def shows(*texts):
            await until(
                lambda: all(text in run("capture-pane", "-p") for text in texts), why=lambda: run("capture-pane", "-p")
            )

        run.shows = shows
        run("new-session", "-d", "-x", "80", "-y", "24", "sh")
        yield run
        run("kill-server")


async def test_in_tmux_at_80_by_24(sam, writer, tmux):
    await writer.say("family 👨‍👩‍👧‍👦 thumb 👍🏽 heart ❤️ 東京 end")
    tmux("send-keys", f"{COALITION}; echo back $?", "Enter")
    await tmux.shows("● live", "東京 end")
    # tmux counts the cells itself, so copy mode finds the border in the last column only if nothing shifted.
    tmux("copy-mode", ";", "send-keys", "-X", "search-backward", "family", ";", "send-keys", "-X", "end-of-line")
    assert tmux("display", "-p", "#{copy_cursor_x}").strip() in ("79", "80")
    tmux("send-keys", "-X", "cancel")
    for flags in (["-p"], []):
        tmux("set-buffer", f"pasted{len(flags)}\nline\n", ";", "paste-buffer", *flags)
        await tmux.shows(f"pasted{len(flags)}")
    tmux("send-keys", "C-j")
    tmux("send-keys", "Escape")
    await tmux.shows("y copy")
    tmux("send-keys", "y")
    await tmux.shows("set-clipboard on")
    tmux("set", "-g", "set-clipboard", "on", ";", "send-keys", "y")
    await until(lambda: tmux("show-buffer").startswith("family 👨‍👩‍👧‍👦"))
    assert await sam.texts("sam") == []
    tmux("send-keys", "C-q")
    await tmux.shows("back 0")


@pytest.fixture
async def ssh(other_machine, tmp_path):
    """An OpenSSH server behind a proxy, and an `ssh` on the PATH that knows it as `box`."""
    for name in ("host_key", "user_key"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)  # noqa: ASYNC221
    port = free_port()
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host_key",
        "PidFile": "none",
        "UsePAM": "no",
    }
    options |= {"AuthorizedKeysFile": tmp_path / "user_key.pub", "StrictModes": "no", "PasswordAuthentication": "no"}
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    command = [program("sshd"), "-D", "-f", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]
    other_machine.adopt(subprocess.Popen(command))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    await until(listens)
    async with Proxy(port) as link:
        (tmp_path / "ssh_config").write_text(
            f"Host box\nHostName 127.0.0.1\nPort {link.port}\nUser {psutil.Process().username()}\n"
            f"IdentityFile {tmp_path}/user_key\nUserKnownHostsFile {tmp_path}/known\nStrictHostKeyChecking accept-new\n"
        )
        (wrapper := tmp_path / "bin/ssh").parent.mkdir()
        as_before_8_7 = 'case "$*" in *ForkAfterAuth*) [ "$OLD_SSH" ] && echo "Bad option" >&2 && exit 255;; esac'
        wrapper.write_text(f'#!/bin/sh\n{as_before_8_7}\nexec {program("ssh")} -F {tmp_path}/ssh_config "$@"\n')
        wrapper.chmod(0o755)
        link.path = f"{wrapper.parent}:{os.environ['PATH']}"
        link.remote = shlex.join(["env", f"COALITION_HOME={other_machine.home}", "LANG=C.UTF-8", COALITION])
        yield link


async def test_an_ssh_from_before_8_7_works_too(machine, ssh):
    done = await machine.run("--ssh", "box", "--remote-command", ssh.remote, "rooms", PATH=ssh.path, OLD_SSH="1")
    assert done.out == "lobby\n", done.err


async def test_the_app_here_uses_the_host_there_and_outlasts_a_dropped_link(machine, other_machine, ssh):
    assert (await machine.run("--ssh", "box", "--remote-command", "nowhere", "rooms", PATH=ssh.path)).failed_with(
        "--remote-command"
    )
    app = Terminal(machine, COALITION, "--ssh", "box", "--remote-command", ssh.remote, size=(80, 24), PATH=ssh.path)
    await app.shows("● live")
    there = await other_machine.owner()
    ours = [process := psutil.Process(app.process.pid), *process.children(recursive=True)]
    assert not [one for process in ours for one in process.net_connections() if one.status == "LISTEN"]
    ssh.stall()
    ssh.cut()
    await app.shows("reconnecting")
    await app.press("typed offline", "enter")
    await app.shows("pending")
    await there.say("said meanwhile")
    ssh.resume()
    await app.shows("● live", "said meanwhile")
    await app.hides("pending")
    assert await there.texts() == ["said meanwhile", "typed offline"] and machine.host_file() is None
    await app.press("^q")
    assert await app.exits() == 0 and not any(process.is_running() for process in ours[1:])


async def test_the_app_there_leaves_its_host_and_draft_when_the_link_drops(machine, other_machine, ssh):
    app = Terminal(machine, "ssh", "-t", "box", ssh.remote, size=(80, 24), PATH=ssh.path)
    await app.shows("● live")
    await app.press("half a thought")
    await until(lambda: any(path.read_text() == "half a thought" for path in other_machine.home.rglob("drafts/lobby")))
    there, host = await other_machine.owner(), other_machine.host_file()
    ssh.cut()
    await there.is_connected(there.id, False)
    await Terminal(machine, "ssh", "-t", "box", ssh.remote, PATH=ssh.path).shows("● live", "half a thought")
    assert other_machine.host_file() == host


async def test_start_runs_the_agent_on_the_far_machine_where_it_outlives_the_link(
    machine, other_machine, ssh, tmp_path
):
    folder = tmp_path / "it's $HOME; a folder"
    folder.mkdir()
    app = Terminal(machine, COALITION, "--ssh", "box", "--remote-command", ssh.remote, PATH=ssh.path)
    await app.shows("● live")
    await app.press(f"/start bot --dir {shlex.quote(str(folder))} -- {shlex.join(ACP_AGENT)}", "enter")
    await app.shows("bot idle")
    await app.press("^q")
    await app.exits()
    bot = Operated(await other_machine.owner(), "bot", folder)
    await bot.operator.say("say:still+here")
    await bot.says("still here")
    assert not (machine.home / "team").exists()
    assert (
        "bot has ended"
        in (await machine.run("--ssh", "box", "--remote-command", ssh.remote, "end", "bot", PATH=ssh.path)).out
    )


async def test_a_far_projects_work_is_seen_undone_and_landed(machine, other_machine, ssh, shop):
    sh(shop, "echo heard.jsonl > .git/info/exclude; git config user.name sam; git config user.email s@example.org")
    far = ["--ssh", "box", "--remote-command", ssh.remote]
    app = Terminal(machine, COALITION, *far, PATH=ssh.path)
    await app.shows("● live")
    await app.press(f"/project {shop}", "enter")
    await app.shows("/shop  main")
    await app.press(f"/start bot --worktree -- {shlex.join(ACP_AGENT)}", "enter")
    await app.shows("bot idle")
    await app.press("run:echo+more>>cart.txt say:done", "enter")
    await app.shows("1 file +1")
    assert "+more\n" in (await machine.run(*far, "changes", "bot", "--patch", PATH=ssh.path)).out
    await app.press("/diff bot", "enter")
    await app.shows("41 + more")
    await app.press("u", "^y")
    await app.shows("no work to review")
    await app.press("U", "^y")
    await app.shows("41 + more")
    await machine.run(*far, "project", "--dir", shop, "--check", "echo $((6 * 7)) tests; sleep 1", PATH=ssh.path)
    await app.press("l")
    await app.shows("The commit's message")
    await app.press("^y")
    await app.shows("42 tests")
    await app.shows("Landed bot's work")
