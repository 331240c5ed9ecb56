"""Every tab and window of the app, and how a person gets there."""

from dataclasses import dataclass
from pathlib import Path

from coalition_tui.review.reading.summaries import summarise
from tests.support.repositories import ODD_NAMES, Coder, sh, workbench
from tests.support.waiting import until

AWKWARD = [
    "東京都の天気は晴れです。全角の、とても長い行がここに続きます" * 3,
    "e\u0301\u0323 Z\u0351\u036b\u0343a\u0320l\u0360go 👩\u200d👩\u200d👧 🇸🇪 ❤\ufe0f 1\ufe0f\u20e3",
    "שלום עולם, مرحبا بالعالم \u202eand back\u202c",
    "| a | 表 |\n|--|--|\n| `x|y` | **b** |\n\n1. one\n   - two\n\n> quote @sam",
    "```python\n" + "def f(x):\treturn '界' * x  # a long line of code that has to wrap somewhere\n" * 30 + "```",
    "[/bold][@click=app.quit]x\x1b[31m\x07 " + "w" * 300,
    "ok",
]


@dataclass
class Scene:
    shows: str
    steps: tuple
    """Keys by name, /commands, and (text,) for something that must show before the next step."""
    stage: str = "room"


def _scene(shows, *steps, stage="room"):
    return Scene(shows, steps, stage)


SCENES = {
    "room": _scene("Steer the room"),
    "transcript": _scene("r reply", "escape"),
    "members": _scene("enter actions", "/who"),
    "member": _scene("Make owner", "/who", "j", "enter"),
    "agent": _scene("Capture its whole calls", "/who", "G", "enter"),
    "activity": _scene("By tool", "f5"),
    "call": _scene("Arguments", "/calls", "enter"),
    "menu": _scene("Menu", "ctrl+o"),
    "palette": _scene("Commands", "ctrl+p"),
    "help": _scene("Anywhere", "f1"),
    "rooms": _scene("New room…", "ctrl+k"),
    "search": _scene("Search", "ctrl+f"),
    "needs": _scene("del dismiss", "ctrl+n"),
    "delete": _scene("Delete this message?", "escape", "d"),
    "remove": _scene("Remove writer", "/remove writer"),
    "archive": _scene("Archive this room?", "/archive"),
    "leave": _scene("Leave this room?", "/leave"),
    "settings": _scene("Loop guard", "/settings"),
    "topic": _scene("Topic", "/topic"),
    "connect": _scene("first prompt", "/connect writer codex"),
    "stray": _scene("Send it like this?", "@nobody hi"),
    "live turn": _scene("opens the request", stage="team"),
    "request": _scene("reason for a no", ("opens the request",), "ctrl+n", stage="team"),
    "agents": _scene("Mend it", "f6", stage="team"),
    "work": _scene("enter open", "f6", ("Mend it",), "enter", stage="team"),
    "focus": _scene("To writer", "/focus writer", stage="team"),
    "review": _scene("┄┄", ("Review 1",), "ctrl+l", stage="work"),
    "diff": _scene("c comment", ("Review 1",), "ctrl+l", ("┄┄",), "enter", stage="work"),
    "tasks": _scene("For you", "f12", stage="work"),
    "new task": _scene("What to do", "f12", ("For you",), "a", stage="work"),
    "party": _scene("Disputes", "f4", stage="party"),
    "dispute": _scene("is true", "f4", ("Disputes",), "enter", stage="party"),
    "stranger": _scene("a stranger", "f4", ("Disputes",), "j", "enter", stage="party"),
    "seat": _scene("Add an agent", "f4", ("Disputes",), "a", stage="party"),
    "charter": _scene("accept and take a seat", "f3", "enter", stage="charter"),
    "times": _scene("When are you free?", "f3", "enter", stage="times"),
    "vote": _scene("Decide on a plan", "f3", "enter", ("no to all",), stage="plans"),
    "table": _scene("Accept or send back", "f3", stage="results"),
    "result": _scene("b send back", "f3", "enter", stage="results"),
}


async def set_stage(stage, sam, writer, sitting):
    await sam.settings(loop_guard=0)
    ann = await sam.add("ann", "human")
    await ann.ok("PATCH", "/me", {"name": "安 Ann", "status": AWKWARD[2]})
    await writer.tool("claim", name=AWKWARD[1])
    for text in AWKWARD:
        await writer.tool("send_message", text=text)
    await sam.say("mine, to keep")
    if stage == "party":
        await sam.ok("PUT", "/party/config", {"human": "sam", "domains": ["housing"]})
        await sam.ok("POST", "/party/facts", {"note": "Flat 東京", "field": "rent", "value": "900"})
        await writer.tool("introduce", title="Writer", lane=AWKWARD[2])
        await sam.ok("POST", "/party/members", {"id": "scout", "authority": ["housing"]})
        await writer.tool("remember", note="Flat 東京", field="rent", value="950")
    elif stage == "team":
        await _report_work(writer)
    elif stage == "work":
        await _report_work(writer)
        await _leave_work_and_tasks(sam, writer)
    elif stage == "charter":
        await sam.ok("POST", "/table/charter", {"goal": "a dinner 晩餐"})
    elif stage != "room":
        await _play_table_to(stage, sitting)


async def _leave_work_and_tasks(sam, agent):
    project = Path.cwd() / "shop"
    project.mkdir()
    sh(
        project,
        "git init -q; seq 40 > cart.txt; git add -A; git -c user.name=s -c user.email=s@example.org commit -qm 1",
    )
    Coder(project, agent.id, worktree=True).turn(f"sed -i s/^20$/界/ cart.txt; {ODD_NAMES}")
    summarise(workbench().work_of(agent.id, "lobby"))
    await agent.tool("tasks", propose=AWKWARD[0])
    await sam.ok("POST", "/tasks/add", {"tasks": [{"text": text, "after": [1]} for text in AWKWARD]})


async def _report_work(agent):
    """As a runner would that never acts on an answer."""
    runner = "r" * 32
    call = {"kind": "call", "turn": "t", "tool": "Edit", "status": "done"}
    whole = {"diff": AWKWARD[4], "files": [{"path": AWKWARD[1], "added": 1}]}
    reports = [call | {"id": text[:9], "whole": whole | {"title": text}} for text in AWKWARD]
    reports += [{"kind": kind, "id": kind, "turn": "t", "text": "\n".join(AWKWARD)} for kind in ("text", "log")]
    options = [{"id": kind, "name": AWKWARD[2], "kind": kind} for kind in ("allow_once", "allow_always", "reject_once")]
    state = {
        "kind": "state",
        "runner": runner,
        "turn": "t",
        "work": {"state": "blocked", "steps": 1, "tokens": 1234},
        "setup": {"folder": AWKWARD[0], "plan": [{"text": "Mend it", "status": "in_progress"}]},
        "requests": [{"nonce": "n", "title": AWKWARD[1], "detail": "\n".join(AWKWARD[:3]), "options": options}],
    }
    agent.line = await agent.stream(f"/v1/rooms/lobby/runner?runner={runner}")
    await agent.ok("POST", "/reports", {"reports": [*reports, state]})


async def _play_table_to(phase, sitting):
    await sitting.open()
    await sitting.begin(helpers=True)
    await sitting.reaches("times")
    if phase != "times":
        await sitting.compare(sam=range(30, 44))
        await sitting.when(lambda table: table.plans)
    if phase == "results":
        await sitting.agree()
        await sitting.results()


async def enter(user, scene):
    await until(lambda: user.app.session.personal.rooms)
    for step in scene.steps:
        if isinstance(step, tuple):
            await user.shows(*step)
        elif step.startswith(("/", "@")):
            await user.enter(step)
        else:
            await user.press(step)
    await user.shows(scene.shows)
