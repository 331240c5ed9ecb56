"""What users install, outside the checkout and without the extras."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import tutorial
from tests.support.system import program
from tests.support.team import ACP_AGENT, Operated
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.wrapped import BEHIND_A_PROXY, install

pytestmark = pytest.mark.system
CHECKOUT = Path(__file__).parents[2]
FIRES_A_HOOK = f"""#!{sys.executable}
import json, pathlib, subprocess, sys
given = sys.argv[sys.argv.index("--settings") + 1]
settings = json.loads(given if given.startswith("{{") else pathlib.Path(given).read_text())
event = dict(hook_event_name="PreToolUse", session_id="s", cwd=".", tool_name="Bash", tool_use_id="1", tool_input={{}})
hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
subprocess.run(hook, shell=True, input=json.dumps(event).encode(), check=True)
"""
EXPORTS_A_SPAN = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look_up"}
provider.get_tracer("t").start_span("look_up", attributes=about).end()
"""


async def start_wrap_and_watch(machine, run, coalition, folder):
    sam = await machine.owner()
    await run(coalition, "start", "bot", "--", *ACP_AGENT)
    await Operated(sam, "bot", folder).becomes("idle")

    path = install(folder / "programs", "claude", FIRES_A_HOOK)
    with_commands_as_hooks = [f"{name}={value}" for name, value in BEHIND_A_PROXY.items()]
    await run("env", f"PATH={path}", *with_commands_as_hooks, coalition, "wrap", "claude")
    assert await until(lambda: Operated(sam, "claude", folder).reported())

    await run(coalition, "watch", "--as", "mine", "--", sys.executable, "-c", EXPORTS_A_SPAN)
    assert "mine ~ look_up" in await run(coalition, "calls", "lobby")


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_copy_runs_the_tutorial_the_demo_and_agents(machine, tmp_path, monkeypatch, source):
    async def run(*command, status=0):
        done = await asyncio.to_thread(
            subprocess.run, command, env=machine.environment(), capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    monkeypatch.chdir(tmp_path)
    pip, coalition = [sys.executable, "-m", "pip"], tmp_path / "venv/bin/coalition"
    await run(sys.executable, "-m", "venv", "--without-pip", "venv")
    if source == "wheel":
        await run(*pip, "wheel", "-q", "--no-deps", CHECKOUT)
    what = next(tmp_path.glob("*.whl")) if source == "wheel" else program("git") and f"git+{CHECKOUT.as_uri()}"
    await run(*pip, "--python", "venv/bin/python", "install", "-q", what)
    assert list(tmp_path.glob("venv/lib/*/site-packages/coalition_tui/py.typed"))
    await tutorial.follow(
        tutorial.WITHOUT_AN_ACCOUNT, machine, tmp_path, PATH=f"{coalition.parent}:{os.environ['PATH']}"
    )
    assert "Stopped, and released" in await run(coalition, "demo")
    app = Terminal(machine, coalition, "--theme", "light", "open", "lobby")
    await app.shows("● live")
    assert app.screen.buffer[5][5].bg == "fcfbf8"
    await start_wrap_and_watch(machine, run, coalition, tmp_path)
    assert list(tmp_path.glob("venv/lib/*/site-packages/coalition_tui/server/page/index.html"))
    assert "pip install '.[web]'" in await run(coalition, "web", status=1)
    assert "pip install '.[postgres]'" in await run(coalition, "stop") + await run(
        coalition, "serve", "--port", "0", "--database", "postgresql://127.0.0.1/x", status=1
    )
    machine.configure('model = "openai:x"')
    assert "pip install '.[models]'" in await run(coalition, "doctor", status=1)
