"""`watch` on unchanged programs, with the real frameworks, where there is another Python and no Coalition."""

import json
import re
import shlex
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.scripted_model import Refuse, ScriptedModel, Use
from tests.support.seal import CHECKOUT, INSTALLED
from tests.support.waiting import until

pytestmark = pytest.mark.system
BIN = INSTALLED / "frameworks/bin"
PYTHON = str(BIN / "python")
AGENTS = str(Path(__file__).parents[1] / "support/unchanged_agents.py")
FRAMEWORKS = ["pydantic_ai", "langgraph", "openai_agents"]
KINDS = [
    *FRAMEWORKS,
    "pydantic_ai_streamed",
    "langgraph_async",
    "openai_agents_streamed",
    "openai",
    "openai_responses_streamed",
    "anthropic_streamed",
]
OSLO = Use("get_weather", {"city": "Oslo"})
MARKED = """
from coalition_tui.client import traced

@traced
def look_up(city, **more):
    return 1 / len(city)
"""


@pytest.fixture
def model():
    with closing(ScriptedModel()) as one:
        yield one


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def watch(machine, model):
    async def watched(kind, *extras):
        return await machine.run("watch", "--as", "weather", "--", PYTHON, AGENTS, kind, model.url, *extras)

    return watched


async def calls(machine, *options):
    done = await machine.run("calls", "--json", *options)
    assert done.status == 0, done.err
    return sorted(map(json.loads, done.out.splitlines()), key=lambda call: call["at"])


@pytest.mark.parametrize("kind", KINDS)
async def test_each_call_shows_once_and_a_model_call_reads_as_a_conversation(machine, model, watch, kind):
    model.plays(OSLO, "Nowhere.")
    done = await watch(kind)
    assert (done.status, done.out) == (0, "Nowhere.\n"), done.err
    first, tool, second = await calls(machine)
    assert (tool["tool"], tool["arguments"], tool["result"]) == ("own:get_weather", {"city": "Oslo"}, "Snow in Oslo")
    assert (first["instructions"], first["arguments"]) == ("Be brief.", "user: Where is it warm?")
    assert first["tools"].startswith("get_weather(city)")
    assert first["result"] == 'assistant calls get_weather: {"city": "Oslo"}'
    assert second["arguments"] == "(after 2 earlier)\nget_weather returns: Snow in Oslo"
    assert second["result"] == "assistant: Nowhere."
    assert second["usage"] == "1,000 tokens in, 25 out · $0.00275 at list price"
    assert {call["status"] for call in (first, tool, second)} == {"done"}


@pytest.mark.parametrize("kind", [*FRAMEWORKS, "openai"])
async def test_a_call_that_hangs_is_running_and_fails_when_its_program_is_killed(machine, model, tmp_path, kind):
    (tmp_path / "hang").touch()
    model.plays(OSLO)
    await machine.run("rooms")
    watching = machine.start("watch", "--", PYTHON, AGENTS, kind, model.url, cwd=tmp_path)
    (running,) = await until(lambda: calls(machine, "--tool", "get_weather"))
    assert running["status"] == "started"
    watching.send_signal(signal.SIGTERM)
    (failed,) = await until(lambda: calls(machine, "--failed"))
    assert failed["call"] == running["call"]


@pytest.mark.parametrize("kind", FRAMEWORKS)
async def test_the_developers_own_frame_comes_first(machine, model, watch, kind):
    model.plays(Use("get_weather", {"city": "Atlantis"}))
    await watch(kind)
    (failed,) = await calls(machine, "--failed")
    error, place, code, *_ = failed["result"].split("\n")
    assert (error, code.strip()) == ("LookupError: no such city", 'raise LookupError("no such city")')
    assert re.fullmatch(rf"  at {AGENTS}, line \d+, in get_weather", place)


@pytest.mark.parametrize("kind", [*FRAMEWORKS, "openai"])
async def test_a_tool_that_does_not_exist_has_a_row(machine, model, watch, kind):
    model.plays(Use("get_wether", {"city": "Oslo"}, is_made_up=True))
    await watch(kind)
    (failed,) = await calls(machine, "--failed")
    assert failed["tool"] == "own:get_wether"
    assert "no tool named get_wether. It had: get_weather" in failed["result"]


async def test_a_run_that_fails_between_its_calls_has_a_failed_row(machine, model, watch):
    model.plays(*[OSLO] * 11)
    await watch("openai_agents")
    (failed,) = await calls(machine, "--failed")
    assert failed["tool"] == "own:run" and failed["result"].startswith("MaxTurnsExceeded")


async def test_a_failing_program_prints_what_it_would_without_watch(machine, model, watch):
    refusal = Refuse(400, "invalid_request_error", "too long")
    model.plays(refusal, refusal)
    bare = subprocess.run([PYTHON, AGENTS, "openai", model.url], capture_output=True, text=True)  # noqa: ASYNC221
    done = await watch("openai")
    assert (done.status, done.err.partition("\n")[2]) == (bare.returncode, bare.stderr)
    (failed,) = await calls(machine)
    assert "too long" in failed["result"] and f"  at {AGENTS}" in failed["result"]


@pytest.mark.parametrize("kind", ["pydantic_ai", "openai"])
async def test_logfire_keeps_its_spans_and_each_call_shows_here_once(machine, model, watch, kind):
    model.plays(OSLO, "Nowhere.")
    done = await watch(kind, "logfire")
    assert "Chat Completion with" in done.out
    assert [call["tool"] for call in await calls(machine)] == [
        "own:model:gpt-4o",
        "own:get_weather",
        "own:model:gpt-4o",
    ]


async def test_a_search_finds_every_part_of_a_model_call(machine, model, watch):
    model.plays("Nowhere.")
    await watch("pydantic_ai")
    for words in ("be BRIEF", "Tell the weather", "is it warm", "Nowhere", "$0.00275"):
        assert len(await calls(machine, "--grep", words)) == 1, words


async def test_a_loop_stays_marked_after_it_has_ended(machine, model, watch):
    model.plays(*[OSLO] * 6, Use("get_weather", {"city": "Rome"}), "Nowhere.")
    await watch("openai")
    assert [call.get("repeats", 0) for call in await calls(machine, "--tool", "get_weather")] == [0, 0, 0, 0, 5, 6, 0]


async def test_two_runs_are_compared(machine, model, watch):
    model.plays(OSLO, "Nowhere.", OSLO, Use("get_weather", {"city": "Rome"}), "Nowhere.")
    await watch("openai")
    await watch("openai")
    compared = (await machine.run("compare")).out
    assert "They first part at call 3" in compared
    assert '-assistant: Nowhere.\n+assistant calls get_weather: {"city": "Rome"}' in compared
    assert "Tokens  2,050 → 3,075 (+1,025)" in compared
    assert 'get_weather city="Rome" (only in the second)' in compared


@pytest.mark.parametrize(
    "command",
    [
        [PYTHON, "-c", "import test_it; test_it.test_it()"],
        [str(BIN / "pytest"), "-q", "-W", "error", "-p", "no:logfire"],
        [str(BIN / "uv"), "run", "--offline", "--no-project", "--python", PYTHON, "-m", "pytest"],
    ],
    ids=["python", "pytest", "uv"],
)
async def test_traced_needs_no_install(machine, tmp_path, command):
    (tmp_path / "test_it.py").write_text(f"{MARKED}\ndef test_it():\n    look_up('Oslo', days=3)\n")
    done = await machine.run("watch", "--", *command)
    assert done.status == 0, done.out + done.err
    assert [call["arguments"] for call in await calls(machine)] == [{"city": "Oslo", "days": 3}]


async def test_no_call_is_lost_when_the_program_ends_abruptly(machine):
    script = f"{MARKED}\nfor n in range(500): look_up('x' * 2000)\nimport os; os._exit(3)"
    assert (await machine.run("watch", "--", PYTHON, "-c", script)).status == 3
    assert [call["status"] for call in await calls(machine)] == ["done"] * 500


async def test_the_program_goes_on_and_says_so_when_watch_is_gone(machine):
    script = f"import os; os.environ['COALITION_WATCH'] = 'gone'\n{MARKED}\nprint(look_up('Oslo'))"
    done = await machine.run("watch", "--", PYTHON, "-c", script)
    assert (done.status, done.out) == (0, "0.25\n")
    assert "calls of this program are not shown" in done.err


async def test_a_flag_that_keeps_watch_out_is_named(machine):
    done = await machine.run("watch", "--", PYTHON, "-I", "-c", "pass")
    assert "watch looks for pydantic-ai" in done.err and "Run it without -I" in done.err


def test_logfire_can_be_installed_beside_coalition():
    wanted = f"coalition-tui @ {CHECKOUT.as_uri()}\nlogfire>=6.2"
    done = subprocess.run([BIN / "uv", "pip", "compile", "-q", "-"], input=wanted, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


async def test_the_manuals_examples_print_what_it_says(machine, tmp_path):
    page = (CHECKOUT / "docs/inspecting.md").read_text()
    for name, code in re.findall(r"(?s)```python file=(\S+)\n(.*?)```", page):
        (tmp_path / name).write_text(code)
    sessions = "".join(re.findall(r"(?s)```console\n(.*?)```", page))
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions)
    assert len(steps) > 4
    for command, shown in steps:
        words = [PYTHON if word == "python" else word for word in shlex.split(command)[1:]]
        done = await machine.run(*words)
        assert done.status == 0, done.err
        for piece in re.split("…|\n", shown):
            assert piece.strip() in done.out, command
