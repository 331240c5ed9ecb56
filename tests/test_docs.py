import asyncio
import os
import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from coalition_tui import features
from coalition_tui.cli.parser import root_command
from coalition_tui.local.home import Home
from coalition_tui.local.settings import load_settings
from coalition_tui.tui.all_actions import keymap_for
from coalition_tui.tui.style.themes import load_theme
from docs.generate import PAGES, filled
from tests.support.processes import COALITION

README = Path(__file__).parents[1] / "README.md"


def blocks(language, pages=(README, *PAGES)):
    """The tutorial has a test of its own, with a real coding agent."""
    pages = [page for page in pages if page.name != "tutorial.md"]
    return [block for page in pages for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())]


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_generated_parts_are_current():
    assert [page.name for page in PAGES if filled(page.read_text()) != page.read_text()] == [], "run: make docs"


def test_the_guide_is_short():
    guide = [README, *(page for page in PAGES if page.parent.name != "reference")]
    assert sum(len(page.read_text().split()) for page in guide) <= 15_000


def test_every_link_leads_somewhere():
    for page in (*README.parent.glob("*.md"), *PAGES):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_in(target), (page.name, anchor)


def test_every_toml_block_is_a_valid_config_or_theme(machine):
    for block in blocks("toml"):
        machine.configure("" if "accent" in block else block)
        keymap_for(features.for_app(), load_settings(Home.find()), Home.find())
        (machine.home / "themes").mkdir(exist_ok=True)
        (machine.home / "themes/mine.toml").write_text(block * ("accent" in block))
        assert load_theme(Home.find(), "mine").name == "mine"


@pytest.mark.system
async def test_every_command_and_program_that_the_docs_show_runs(machine, tmp_path):
    environment = machine.environment(PATH=f"{Path(COALITION).parent}:{os.environ['PATH']}")
    commands = [["sh", "-ec", block] for block in blocks("sh") if "make " not in block]
    for command in (*commands, *([sys.executable, "-c", block] for block in blocks("python"))):
        done = await asyncio.to_thread(
            subprocess.run, command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, (command, done.stderr)
    assert commands


def test_a_command_that_cannot_be_run_here_has_options_that_exist():
    lines = [line for block in blocks("sh skip") for line in block.splitlines()]
    shown = [shlex.split(part, comments=True) for line in lines for part in line.split("&&")]
    commands = [words[1:] for words in shown if words[:1] == ["coalition"]]
    for words in commands:
        command = root_command()
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in parameter.opts}
        ours = takewhile(lambda word: word != "--", words)
        assert {word for word in ours if word.startswith("-")} <= known, words
        assert not (words and hasattr(command, "commands") and not words[0].startswith("-")), words
    assert len(commands) >= 20
