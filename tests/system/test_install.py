"""What users install, outside the checkout and without the extras."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.system import program
from tests.support.terminal import Terminal

pytestmark = pytest.mark.system
CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_copy_runs_the_app_its_themes_and_the_demo(machine, tmp_path, monkeypatch, source):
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
    assert "Stopped, and released" in await run(coalition, "demo")
    app = Terminal(machine, coalition, "--theme", "light", "open", "demo")
    await app.shows("● live", "Stopped, and released")
    assert app.screen.buffer[5][5].bg == "fcfbf8"
    assert "pip install '.[web]'" in await run(coalition, "web", status=1)
    assert "pip install '.[postgres]'" in await run(coalition, "stop") + await run(
        coalition, "serve", "--port", "0", "--database", "postgresql://127.0.0.1/x", status=1
    )
    machine.configure('model = "openai:x"')
    assert "pip install '.[models]'" in await run(coalition, "doctor", status=1)
