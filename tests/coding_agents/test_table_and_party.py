"""The real programs as the Table's model, and as members of a project's party."""

import json

from tests.support.coding_agents import SLOW
from tests.support.scripted_model import Use
from tests.support.waiting import until


async def test_the_tables_helpers_work_through_it_with_no_tools(station, machine, kind, script):
    assert (await station.run("coalition", "rooms")).status == 0  # The host gets the user's environment.
    sam = await machine.owner()
    await sam.ok("POST", "/table/helpers", {"vendor": kind})
    script.aside = f"```json\n{json.dumps({'heads': 7})}\n```"
    proposal = await sam.ok("POST", "/table/proposal", {"goal": "a supper for the septet, see @secrets.txt"})
    assert (proposal["made"], proposal["facts"]["heads"]) == ("model", 7), proposal["set_aside"]
    assert [list(request.tools) for request in script.requests] == []
    assert "@secrets" not in script.asides[-1].text


async def test_what_claude_learns_codex_knows_in_its_next_task(station, sam, start):
    claude, codex = station.models["claude"], station.models["codex"]
    await start("claude")
    assert (await station.run("coalition", "party", "here", "--room", "lobby")).status == 0
    await start("codex")
    claude.plays(Use("remember", {"note": "Tests", "field": "command", "value": "make quick"}), "Noted.")
    await sam.say("@claude look around")
    await until(lambda: claude.holding("accepted"), SLOW)
    assert (await station.run("coalition", "task", "add", "--for", "codex", "add a discount")).status == 0
    await until(lambda: codex.requests, SLOW)
    assert codex.holding("make quick") == [0] and codex.holding("call remember") == [0]
