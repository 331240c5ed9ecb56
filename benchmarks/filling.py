"""Large rooms, written through the host's own writer."""

import random
from functools import partial

from coalition_tui import features
from coalition_tui.host.live.call_recorder import tool_event
from coalition_tui.local.home import Home
from coalition_tui.local.settings import HostSettings
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import Activity
from coalition_tui.protocol.events import Author, Draft
from coalition_tui.server.assembly import start_host
from coalition_tui.server.listening import Listen

AUTHOR = Author(id="agent", name="agent", kind="agent")
WORDS = [f"word{n}" for n in range(5000)]
TOOLS = ["mcp:send_message", "mcp:react", "mcp:claim", "mcp:set_status"]
RARE = (7, 1500, 3000)
"""These messages hold the word "needle", and these calls fail."""


def _drafts(chance, counts, words):
    """For each message a call's start and end, as over MCP."""
    for count in counts:
        call = Activity(call=f"c{count}", seat=f"agent-{count % 3}", tool=chance.choice(TOOLS), status="started")
        text = " ".join(chance.choices(WORDS, k=words))
        yield tool_event(call)
        yield Draft(AUTHOR, p.Posted(text=f"{text} needle" if count in RARE else text))
        status = "failed" if count in RARE else "done"
        yield tool_event(call.replace(status=status, ms=round(chance.lognormvariate(1.5, 0.7), 2)))


async def write(machine, batches):
    """Append each batch of drafts to the lobby, with no other host running."""
    async with start_host(Home.at(machine.home), HostSettings(), Listen(), "server", features.for_host) as started:
        for drafts in batches:
            await started.host.commits.write(partial(_append, list(drafts)))


def _append(drafts, batch):
    batch.append("lobby", drafts)


async def fill(machine, events, words=12):
    chance = random.Random(1)
    counts = range(events // 3)
    await write(machine, (_drafts(chance, counts[at : at + 1000], words) for at in counts[::1000]))
