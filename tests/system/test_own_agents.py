"""`watch`, the span processor, the decorator, `tap` and `calls`, on a local host that they start themselves."""

import asyncio
import json
import random
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.processes import COALITION
from tests.support.waiting import until

pytestmark = pytest.mark.system
SUPPORT = Path(__file__).parents[1] / "support"
FRAMEWORKS = ["pydantic-ai", "langchain"]
DECORATED = """
import asyncio
from coalition_tui.client import traced

class Unprintable:
    def __repr__(self):
        raise ValueError

@traced
def inner(thing):
    return b"\\x00\\xff" * 9

@traced
def pages():
    yield 1
    raise EOFError

try:
    list(pages())
except EOFError:
    pass

@traced(name="outer")
async def outer(key):
    inner(Unprintable())
    raise KeyError(key)

try:
    asyncio.run(outer("MARKER"))
except KeyError as error:
    print("its own error", error)
"""


async def calls(machine, *options):
    done = await machine.run("calls", "lobby", "--json", *options)
    assert done.status == 0, done.err
    return sorted(map(json.loads, done.out.splitlines()), key=lambda call: call["at"])


def python(machine, *arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return machine.adopt(subprocess.Popen(command, env=machine.environment(), **streams, **options))


@pytest.mark.parametrize("way", ["export", "processor"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_watching_an_instrumented_agent_shows_its_calls_whole(machine, framework, way):
    done = await machine.run("watch", "--as", "weather", sys.executable, SUPPORT / "traced_agents.py", framework, way)
    assert done.status == 1 and "No call" not in done.err
    asked, oslo, _, atlantis = await calls(machine)
    assert asked["tool"].startswith("own:model:") and asked["tokens"] > 0
    assert (oslo["tool"], oslo["status"], oslo["source"]) == ("own:get_weather", "done", "reported")
    assert "Oslo" in json.dumps(oslo["arguments"]) and "Snow in Oslo" in json.dumps(oslo["result"])
    assert atlantis["status"] == "failed" and "no such city" in atlantis["result"]
    assert oslo["parent"] == asked["parent"] is not None
    assert await calls(machine, "--failed", "--tool", "get_weather", "--grep", "SUCH CITY") == [atlantis]
    (listed,) = (await machine.run("agents", "--json")).json()["agents"]
    assert listed["tokens"] > asked["tokens"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_a_hung_call_shows_and_fails_once_its_program_is_killed(machine, tmp_path, framework):
    (tmp_path / "hang").touch()
    agent = python(machine, SUPPORT / "traced_agents.py", framework, "processor", cwd=tmp_path)
    await machine.owner()

    async def statuses():
        return [call["status"] for call in await calls(machine, "--tool", "get_weather")]

    assert await until(statuses) == ["started"]
    agent.kill()
    await until(lambda: calls(machine, "--failed"))


async def test_watch_says_what_a_silent_program_lacks_and_keeps_its_status(machine):
    done = await machine.run("watch", "--", "sh", "-c", "echo out; exit 4")
    assert (done.status, done.out) == (4, "out\n")
    assert "No call has come" in done.err and "@traced" in done.err


async def test_decorated_functions_nest_and_capture_off_erases_them_from_every_file(machine):
    out, _ = python(machine, "-c", DECORATED).communicate()
    assert out == "its own error 'MARKER'\n"
    pages, outer, inner = sorted(await calls(machine), key=lambda call: call["tool"], reverse=True)
    assert (outer["arguments"], outer["status"], inner["parent"]) == ({"key": "MARKER"}, "failed", outer["call"])
    assert pages["result"].startswith("EOFError") and "coalition_tui" not in pages["result"]
    assert inner["arguments"] == {"thing": "<Unprintable>"}
    assert inner["result"].startswith("[18 bytes of binary data")
    await (await machine.owner()).ok("PUT", "/v1/members/agent/capture", {"on": False})
    assert [file.name for file in machine.home.glob("coalition.db*") if b"MARKER" in file.read_bytes()] == []


@pytest.mark.parametrize("trouble", ["stalled", "broken config"])
async def test_the_decorator_says_so_if_its_calls_are_not_taken_and_does_not_raise(machine, trouble):
    if trouble == "stalled":
        (await machine.serve()).send_signal(signal.SIGSTOP)
    else:
        machine.configure("oops")
    out, err = python(machine, "-c", DECORATED).communicate(timeout=60)
    assert out == "its own error 'MARKER'\n" and "Traceback" not in err
    assert "Coalition" in err


async def test_tap_passes_any_bytes_and_the_exit_status(machine):
    noise = random.Random(1).randbytes(3_000_000) + b'\n{"id": [], "method": "tools/call", "params": 3}\r\n{"id": []}'
    command = [COALITION, "tap", "--", "sh", "-c", "cat; echo said >&2; exit 5"]
    done = subprocess.run(command, input=noise, capture_output=True, env=machine.environment())  # noqa: ASYNC221
    assert (done.returncode, done.stdout == noise, done.stderr) == (5, True, b"said\n")
    await until(lambda: calls(machine))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_tap_reports_a_clients_calls_with_their_frames(machine, mode):
    arguments = ["tap", "--", sys.executable, str(SUPPORT / "lent_server.py")]
    server = StdioServerParameters(command=COALITION, args=arguments, env=machine.environment())
    async with Client(server, mode=mode) as client:
        await client.call_tool("work", {"path": "a.py", "words": "x" * 2_000_000})
        await client.call_tool("work", {"path": "b.py", "trouble": "error"})
    await until(lambda: calls(machine, "--failed"))
    done, failed = await calls(machine)
    assert (done["seat"], done["tool"], done["status"]) == ("lent-server", "own:work", "done")
    assert "bytes were cut here" in done["result"]
    assert failed["arguments"] == {"path": "b.py", "trouble": "error"}
    assert [json.loads(frame[2:])["jsonrpc"] for frame in failed["frames"].split("\n")] == ["2.0", "2.0"]


@pytest.fixture
async def tapped(machine):
    """The server has been tapped once, and has ended."""
    arguments = ["tap", "--", sys.executable, str(SUPPORT / "lent_server.py")]
    async with Client(StdioServerParameters(command=COALITION, args=arguments, env=machine.environment())) as client:
        await client.call_tool("work", {"path": "a.py"})
    await until(lambda: calls(machine))


async def test_a_tapped_servers_tools_are_listed_with_their_parameters(machine, tapped):
    listed = (await machine.run("tools", "lent-server")).out
    assert "add (read-only): Add numbers." in listed and 'unit (kg | lb, default "kg")' in listed


async def test_a_read_only_tool_is_called_by_hand_with_typed_arguments(machine, tapped):
    done = await machine.run("call", "lent-server", "add", "numbers=[1, 2]", "times=2", "unit=lb")
    assert (done.status, done.out) == (0, "6 lb\n"), done.err
    refused = await machine.run("call", "lent-server", "add", "numbers=[1]", "times=two")
    assert "times takes a whole number, not" in refused.err


async def test_a_tool_that_is_not_read_only_is_not_called_unasked(machine, tapped):
    assert "not marked read-only" in (await machine.run("call", "lent-server", "work", "path=7")).err
    assert len(await calls(machine)) == 1
    assert (await machine.run("call", "--yes", "lent-server", "work", "path=7")).status == 0


async def test_an_agent_cannot_call_a_tool_by_hand(machine, tapped):
    done = await machine.run("watch", "--", COALITION, "call", "lent-server", "add", "numbers=[1]")
    assert (done.status > 0, done.out) == (True, "")


EXPORTS = """
import os, sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

options = {}
exec(sys.argv[1])
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(**options)))
attributes = {"gen_ai.tool.name": "look_up", "gen_ai.tool.call.arguments": "zq-argument" + "x" * 400_000}
provider.get_tracer("own").start_span("look_up", attributes=attributes).end()
"""


@pytest.fixture
def collector():
    """The program's own. It keeps the headers and the body of each export."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.exports.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.exports = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "URL", "OTEL_EXPORTER_OTLP_HEADERS": "x-key=own"}, ""),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "URL/v1/traces", "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "x-key=own"}, ""),
        ({"OTEL_EXPORTER_OTLP_HEADERS": "x-key=own"}, "options = {'endpoint': 'URL/v1/traces'}"),
        ({}, "options = {'endpoint': 'URL/v1/traces', 'headers': {'x-key': 'own'}}"),
        ({}, "os.environ.update(OTEL_EXPORTER_OTLP_ENDPOINT='URL', OTEL_EXPORTER_OTLP_HEADERS='x-key=own')"),
        ({}, "os.environ.setdefault('OTEL_EXPORTER_OTLP_ENDPOINT', 'URL'); options = {'headers': {'x-key': 'own'}}"),
    ],
)
async def test_a_programs_own_exporter_works_as_without_watch(machine, collector, variables, code):
    variables = {name: value.replace("URL", collector.url) for name, value in variables.items()}
    command = [sys.executable, "-c", EXPORTS, code.replace("URL", collector.url)]
    assert (await machine.run("watch", "--as", "own", "--", *command, **variables)).status == 0
    ((headers, body),) = collector.exports
    assert headers["x-key"] == "own" and "coal_" not in json.dumps(headers)
    assert b"zq-argument" + b"x" * 400_000 in body
    assert [call["tool"] for call in await calls(machine)] == ["own:look_up"]


async def test_a_program_that_is_not_python_exports_to_watch(machine):
    span = {"traceId": "1" * 32, "spanId": "2" * 16, "startTimeUnixNano": "1", "endTimeUnixNano": "2"}
    span["attributes"] = [{"key": "gen_ai.tool.name", "value": {"stringValue": "look_up"}}]
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    export = 'curl -sf -H "Content-Type: application/json" -d "$0" "$OTEL_EXPORTER_OTLP_ENDPOINT/v1/traces"'
    assert (await machine.run("watch", "--as", "own", "--", "sh", "-c", export, body)).status == 0
    assert [call["tool"] for call in await calls(machine)] == ["own:look_up"]


async def test_a_programs_own_sitecustomize_still_runs(machine, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 'its own'")
    command = [sys.executable, "-c", "import sitecustomize; print(sitecustomize.MARK)"]
    assert (await machine.run("watch", "--", *command, PYTHONPATH=str(tmp_path))).out == "its own\n"


@pytest.mark.parametrize("captures", [False, True])
async def test_arguments_leave_the_machine_only_for_a_server_that_captures_them(other_machine, sam, captures):
    await sam.add("own")
    await sam.ok("PUT", "/v1/members/own/capture", {"on": captures})
    sent = bytearray()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection(*sam.url.removeprefix("http://").split(":"))

        async def pass_on(source, target):
            while data := await source.read(65536):
                sent.extend(data)
                target.write(data)
            target.close()

        await asyncio.gather(pass_on(reader, requests), pass_on(answers, writer), return_exceptions=True)

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as wire:
        way = {"COALITION_SERVER": f"http://127.0.0.1:{wire.sockets[0].getsockname()[1]}", "COALITION_TOKEN": sam.token}
        await other_machine.run("watch", "--as", "own", "--", sys.executable, "-c", EXPORTS, "", **way)
    assert b"look_up" in sent and (b"zq-argument" in sent) == captures
