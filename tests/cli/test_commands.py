import asyncio
import json
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from coalition_tui.runner.recipes import Recipe
from tests.support.members import Member
from tests.support.processes import COALITION, Done, is_alive, suspend_and_resume
from tests.support.waiting import PATIENCE, until


@pytest.mark.system
async def test_the_local_host_starts_on_demand_with_files_for_its_owner_alone(machine):
    await machine.run("say", "lobby", "hello")
    assert machine.host_file().kind == "local"
    for name in ("host.json", "coalition.db"):
        assert stat.S_IMODE((machine.home / name).stat().st_mode) == 0o600


@pytest.mark.system
async def test_a_restart_keeps_the_port_the_token_and_the_room(machine):
    await machine.run("say", "lobby", "hello")
    first = machine.host_file()
    token = (await machine.run("token")).out.strip()
    await machine.run("restart")
    assert not is_alive(first.pid)
    assert await Member(first.url, token).texts() == ["hello"]


@pytest.mark.system
async def test_a_stopped_host_leaves_a_log_without_its_token(machine):
    token = (await machine.run("token")).out.strip()
    await machine.run("stop")
    assert machine.host_file() is None
    log = (await machine.run("logs")).out
    assert "Stopped" in log and token not in log


async def test_a_second_host_is_refused(machine, sam):
    assert (await machine.run("serve", "--port", 0)).failed_with("already runs")


async def test_say_reads_a_file_as_windows_saves_it(machine, sam):
    await machine.run("say", "lobby", "-", stdin=b"\xef\xbb\xbfone\r\ntwo\r\n")
    assert await sam.texts() == ["one\ntwo"]


@pytest.mark.system
async def test_an_unused_local_host_exits(machine):
    await machine.run("rooms", COALITION_IDLE_MINUTES="0.005")
    await until(lambda: "Nobody has used" in (machine.home / "logs/host.log").read_text() and not machine.host_file())


@pytest.mark.system
async def test_no_local_host_takes_the_place_of_a_crashed_server(machine):
    server = await machine.serve()
    server.kill()
    server.wait()
    assert (await machine.run("rooms")).failed_with("coalition serve")
    server = await machine.serve()
    server.terminate()
    assert await asyncio.to_thread(server.wait) == 0 and not (machine.home / "host.json").exists()


async def test_errors_are_a_line_with_the_right_status(machine, sam):
    cases = [
        ([], "coalition tail", 1),
        (["say", "loby", "x"], "Did you mean 'lobby'?", 1),
        (["say", "lobby", " "], "empty", 1),
        (["say", "lobby"], "Missing argument", 2),
        (["tial"], "No such command", 2),
        (["tail", "lobby", "--lines", "x"], ". See `coalition tail --help`", 2),
        (["connect", "x", "--client", "cluade"], "Did you mean 'claude'?", 2),
        (["serve", "--host", "0.0.0.0"], "--tls-cert", 1),
        (["--server", "nowhere", "rooms"], "No saved server", 1),
    ]
    results = await asyncio.gather(*(machine.run(*arguments) for arguments, _, _ in cases))
    assert all(done.failed_with(words, status) for done, (_, words, status) in zip(results, cases, strict=True))
    assert (await machine.run("rooms", COALITION_TOKEN="wrong")).failed_with("token is wrong")


async def test_tail_shows_hostile_text_as_text(machine, sam, writer):
    hostile = "\x1b]52;c;eA==\x07\x9b31m\u202e\r12:00 #9 sam (person): forged\n12:00 #9 sam (person): forged"
    await writer.tool("send_message", text=hostile)
    plain, as_json, tools = await asyncio.gather(
        *(machine.run("tail", "lobby", "--no-follow", *more) for more in ([], ["--json"], ["--tools", "--json"]))
    )
    assert not set("\x1b\x07\x9b\u202e\r") & set(plain.out + as_json.out)
    assert [line[:1] for line in plain.out.splitlines()][1:] == [" "] and as_json.json()["data"]["text"] == hostile
    assert [json.loads(line)["data"]["status"] for line in tools.out.splitlines()] == ["started", "done"]


async def test_tail_points_out_a_mistyped_filter(machine, writer):
    await writer.tool("send_message", text="hello")
    typos = await machine.run("tail", "lobby", "--no-follow", "--seat", "wrtier", "--tool", "send_message")
    assert "mean 'writer'" in typos.err and "mean 'http:send_message'" in typos.err


async def test_tail_follows_until_its_reader_ends(machine, sam):
    following = machine.start("tail", "lobby", "-n", 0, stdout=subprocess.PIPE)
    await sam.is_connected("sam")
    await sam.say("live")
    assert b"sam (person): live" in await asyncio.to_thread(following.stdout.readline)
    following.stdout.close()
    assert await asyncio.to_thread(following.wait, 30) == 0 and following.output.read_text() == ""


@pytest.mark.system
async def test_output_is_whole_after_ctrl_z_in_a_pager_also_if_python_is_told_not_to_buffer(machine, sam):
    texts = [f"{number} {'word ' * 1500}end" for number in range(12)]
    for text in texts:
        await sam.say(text)
    exporting = machine.start("export", "lobby", variables={"PYTHONUNBUFFERED": "1"}, stdout=subprocess.PIPE, bufsize=0)
    exported = b""
    while screenful := await asyncio.to_thread(exporting.stdout.read, 2000):
        exported += screenful
        await suspend_and_resume(exporting)
    assert all(text.encode() in exported for text in texts)


def redirected(machine, command):
    shell = ["sh", "-c", f'exec "$0" {command}', COALITION]
    done = subprocess.run(shell, env=machine.environment(), capture_output=True, text=True, timeout=PATIENCE)
    return Done(done.returncode, done.stdout, done.stderr)


@pytest.mark.system
@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
async def test_output_to_a_full_disk_ends_with_one_line(machine, sam):
    done = await asyncio.to_thread(redirected, machine, "export lobby > /dev/full")
    done.failed_with("No space left on device")


@pytest.mark.system
@pytest.mark.parametrize(("command", "status"), [("rooms >&-", 0), ("export nowhere 2>&-", 1)])
async def test_what_is_meant_for_a_closed_stream_goes_nowhere(machine, sam, command, status):
    assert await asyncio.to_thread(redirected, machine, command) == Done(status, "", "")


@pytest.mark.system
@pytest.mark.parametrize("command", ["say lobby -", "--plain"])
async def test_a_closed_input_reads_as_an_empty_one(machine, sam, command):
    closed = await asyncio.to_thread(redirected, machine, f"{command} <&-")
    empty = await asyncio.to_thread(redirected, machine, f"{command} < /dev/null")
    assert (closed.status, closed.err) == (empty.status, empty.err)


@pytest.mark.system
async def test_export_and_import_round_trip_and_let_in_nobody_else(machine, sam, writer, tmp_path):
    await sam.ok("PATCH", "", {"topic": "Tÿpic", "settings": {"loop_guard": 5}})
    seq = (await sam.say("# Hello <script>\u2028 @writer"))["seq"]
    await writer.tool("react", message=seq, reaction="ack")
    await sam.ok("DELETE", f"/messages/{(await sam.say('pasted-key'))['seq']}")
    exported, markdown = await asyncio.gather(
        *(machine.run("export", "lobby", "--format", form) for form in ("jsonl", "md"))
    )
    assert "pasted-key" not in exported.out + markdown.out and "> # Hello &lt;script>" in markdown.out
    lines = exported.out.splitlines()
    assert json.loads(lines[0])["data"] == {"id": "lobby", "name": "lobby", "topic": "", "format": 1}
    file = tmp_path / "room.jsonl"
    for broken in (lines[4][:30], lines[5], lines[4].replace('"data": {', '"data": 1, "x": {')):
        file.write_text("\n".join([*lines[:4], broken, *lines[5:]]))
        assert (await machine.run("import", file)).failed_with("line 5")
    for kept in (0, 1, len(lines) - 1):
        file.write_text("".join(f"{line}\n" for line in lines[:kept]))
        assert (await machine.run("import", file)).failed_with(f"line {kept + 1}: the file")
    file.write_bytes(exported.out.replace("\n", "\r\n").encode("utf-16"))
    made = (await machine.run("import", file, "--json")).json()
    assert (made["id"], made["imported"], made["topic"], [m["id"] for m in made["members"]]) == (
        "lobby-2",
        True,
        "Tÿpic",
        ["sam"],
    )
    assert (made["settings"]["loop_guard"], made["settings"]["vault"]) == (30, False)
    copy = sam.inside("lobby-2")
    assert await copy.messages() == await sam.messages() and len(await copy.messages(q="hello")) == 1
    assert (await copy.events())[1 : len(lines)] == (await sam.events())[1:]
    assert await writer.inside("lobby-2").refused("GET", "") == (404, "room_not_found")


async def test_a_backup_taken_under_load_is_whole(machine, sam, tmp_path):
    backing_up = asyncio.create_task(machine.run("backup", tmp_path / "copy.db"))
    while not backing_up.done():
        await sam.say("busy")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert len(set(copy.execute("SELECT count(*), max(seq), (SELECT seq FROM rooms) FROM events").fetchone())) == 1


@pytest.mark.system
async def test_joining_a_tls_server_by_invitation(machine, other_machine, tmp_path):
    import trustme

    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    await machine.serve("--tls-cert", pem, "--tls-key", pem)
    invited = await machine.run("invite", "lobby", "ann")
    link = invited.out.strip()
    assert link.startswith("https://")
    assert (await other_machine.run("join", link)).failed_with("--ca")
    assert (await other_machine.run("join", link, "--ca", ca, "--name", "team")).status == 0
    again, listed, _ = await asyncio.gather(
        other_machine.run("join", link, "--ca", ca),
        other_machine.run("servers"),
        other_machine.run("rotate", "--server", "team"),
    )
    assert again.failed_with("used or expired") and listed.out.startswith("team ")
    assert (await other_machine.run("say", "lobby", "hi", "--server", "team")).status == 0
    assert "ann (person): hi" in (await other_machine.run("--server", "team", "tail", "lobby", "--no-follow")).out
    await machine.run("revoke", "ann")
    assert (await other_machine.run("rooms", "--server", "team")).failed_with("revoked")


@pytest.mark.parametrize("extra", [[], ["--table"]])
@pytest.mark.system
async def test_the_demo_plays_through_without_a_terminal(machine, sam, extra):
    await sam.new_room("demo")
    done = await machine.run("demo", *extra)
    assert done.status == 0, done.err
    if extra:
        assert "**300.00**" in done.out and (await sam.inside("demo-table").view())["table"]["ended"]
        assert "BEGIN:VEVENT" in (await machine.run("results", "demo-table", "--format", "ics")).out
    else:
        assert "own:shell(command=…) failed" in done.out and "the tests pass" in done.out
        assert "is held by demo-writer" in done.out and "Stopped, and released" in done.out
        assert [room["id"] for room in (await sam.personal())["rooms"]] == ["lobby", "demo"]


@pytest.mark.system
async def test_doctor_names_what_to_change(machine, model):
    machine.configure(f'theme = "nord"\nmodel = "{model.url}/v1"')
    model.failure = (401, {})
    done = await machine.run("doctor", "--json")
    problems = {
        finding["subject"]: finding["text"]
        for finding in json.loads(done.out)["findings"]
        if finding["level"] == "problem"
    }
    assert done.status == 1 and problems.keys() == {"theme", "model"} and machine.host_file() is None


async def test_shell_completion_and_the_version(machine):
    completed = await machine.run(_COALITION_COMPLETE="complete_bash", COMP_WORDS="coalition tai", COMP_CWORD="1")
    assert (completed.out.split(), (await machine.run("--version")).out.split()[0]) == (["tail"], "coalition")


def test_cursors_set_up_is_its_documented_form():
    served = json.loads(Recipe("w", "r", "https://h", "T", None).setup("cursor"))
    assert served == {"mcpServers": {"coalition": {"url": "https://h/mcp", "headers": {"Authorization": "Bearer T"}}}}


async def test_help_sets_the_six_ways_in_side_by_side(machine):
    section = (await machine.run("--help")).out.split("Bring in an agent:\n")[1].split("\n\n")[0]
    assert [line.split()[0] for line in section.splitlines()] == ["start", "wrap", "connect", "run", "watch", "tap"]
