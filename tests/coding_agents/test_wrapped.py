"""`coalition wrap` with the three real programs, headless and on a pseudo-terminal."""

import json
import re
import signal

import pytest

from coalition_tui.runner.drivers.hooks.dialect import hook_command
from tests.support.coding_agents import ASKS_FOR_A_COLOUR, IS_READY, TRUSTS, UNATTENDED
from tests.support.scripted_model import Refuse, Shell, Use
from tests.support.team import Operated
from tests.support.terminal import Terminal
from tests.support.waiting import until

SLOW = 90
TYPED = "my own words"
GATE = Shell("touch began; until [ -e gate ]; do sleep 0.1; done")
HEADLESS = {"claude": ["-p"], "codex": ["exec"], "gemini": ["-p"]}
ASKS = {"claude": ["--permission-mode", "default"], "codex": [], "gemini": []}
ASKS_THERE = {"claude": "Do you want to proceed?", "codex": "Would you like to run", "gemini": "Allow execution"}
NEEDS_PERMISSION = {"codex": {"sandbox_permissions": "require_escalated", "justification": "It must."}}


class Wrapped(Operated):
    def __init__(self, operator, station, kind):
        super().__init__(operator, kind, station.project)
        self.station = station
        self.terminal = None
        self.model = station.models[kind]

    def headless(self, *options, flags=None):
        flags = UNATTENDED[self.id] if flags is None else flags
        arguments = ["exec", *flags] if self.id == "codex" else [*flags, *HEADLESS[self.id]]
        self.process = self.station.start("wrap", self.id, "--yes", *options, "--", *arguments, TYPED)

    async def at_a_terminal(self, *options, flags=None, ready=None):
        flags = UNATTENDED[self.id] if flags is None else flags
        command = ["env", "-C", self.folder, "coalition", "wrap", self.id, "--yes", *options, "--", *flags]
        self.terminal = Terminal(self.station.machine, *command, **self.station.variables)
        self.process = self.terminal.process
        await self.shows(ready or IS_READY[self.id])

    async def shows(self, text):
        await until(lambda: text in self.terminal.text, SLOW, why=lambda: self.terminal.text)

    async def choose(self, number):
        """A menu of Codex's takes no key in its first moment."""

        async def is_chosen():
            await self.terminal.press("down")
            return f"› {number}." in self.terminal.text

        await until(is_chosen)
        await self.terminal.press("enter")

    async def enter(self, text=TYPED):
        self.terminal.type(text)
        await self.shows(text)
        await self.terminal.press("", "", "", "enter")

    async def begin(self, mode, *options):
        """A turn on what its operator has typed."""
        if mode == "headless":
            self.headless(*options)
        else:
            await self.at_a_terminal(*options)
            await self.enter()

    async def is_at_the_gate(self):
        await until((self.folder / "began").exists, SLOW, why=lambda: self.terminal and self.terminal.text)

    async def exits(self):
        await until(lambda: self.process.poll() is not None, SLOW)
        return self.process.returncode

    async def has_asked_its_model(self, times):
        await until(lambda: len(self.model.requests) >= times, SLOW)

    def times_given(self, words):
        return self.model.requests[-1].text.count(words)


@pytest.fixture
def agent(sam, station, kind):
    return Wrapped(sam, station, kind)


@pytest.fixture
def claude(sam, station):
    return Wrapped(sam, station, "claude")


@pytest.fixture(params=["headless", "terminal"])
def mode(request):
    return request.param


async def test_its_calls_show_and_what_is_typed_and_answered_stays_out_of_the_room(sam, agent, mode):
    agent.model.plays(GATE, Use("claim", {"name": "cart"}), Shell("echo it broke; exit 3"), "A private answer.")
    await agent.begin(mode)
    await agent.is_at_the_gate()
    await agent.becomes("working")
    await agent.entry(status="started", text=GATE.command)
    agent.open_gate()
    failed = await agent.entry(status="failed")
    await agent.becomes("stopped" if mode == "headless" else "idle")
    assert "it broke" in (await agent.whole(failed))["result"]
    assert [call["status"] for call in await agent.reported()] == ["started", "done", "started", "failed"]
    assert [claim["holder"] for claim in (await sam.view())["claims"]] == [agent.id]
    assert "Order of authority" in agent.model.requests[0].text
    kept = json.dumps([await sam.events(), await agent.work()])
    assert TYPED not in kept and "A private answer" not in kept
    assert (await agent.standing())["tokens"] >= 3000


async def test_steering_is_in_the_next_request_once_with_parallel_calls_and_its_answer_is_posted(sam, agent, mode):
    agent.model.plays([GATE, Shell(f"{GATE.command}; true")], Shell("true"), "For you.\nTo the room: Will do.")
    await agent.begin(mode)
    await agent.is_at_the_gate()
    steer = await sam.say("mind the tax")
    agent.open_gate()
    assert await agent.says("Will do.", SLOW) == "Will do."
    assert agent.model.holding("mind the tax") == [1, 2]
    assert agent.times_given("mind the tax") == 1
    assert (await agent.standing())["heard"] == [steer["seq"]]


async def test_steering_is_no_hook_context_and_keeps_its_angle_brackets(sam, agent):
    agent.model.plays(GATE, "To the room: Will do.")
    agent.headless()
    await agent.is_at_the_gate()
    await sam.say("return a Vec<u8> if x > 1")
    agent.open_gate()
    await agent.says("Will do.", SLOW)
    before, _, after = agent.model.requests[1].text.rpartition("return a Vec<u8> if x > 1")
    assert before and "</hook_context>" not in after


def _steers_meanwhile(sam, text, answer):
    """A model that takes so long over its answer that steering arrives."""

    def step(request):
        sam.say_now(text)
        return answer

    return step


async def test_steering_continues_a_turn_that_was_about_to_end(sam, agent, mode):
    agent.model.plays(_steers_meanwhile(sam, "one more thing", "A private answer."), "That too.")
    await agent.begin(mode)
    await agent.says("That too.", SLOW)
    assert await sam.texts(agent.id) == ["That too."]
    assert agent.times_given("one more thing") == 1


@pytest.mark.parametrize("when", ["in a call", "at the end"])
async def test_a_text_past_the_hooks_limits_arrives_whole_and_once(sam, agent, when):
    words = [f"w{number}é" for number in range(3500)]
    steer = " ".join(words)

    def answers_once_it_has_all(request):
        return "I have it all." if words[-1] in request.text else "PASS"

    first = GATE if when == "in a call" else _steers_meanwhile(sam, steer, "Private.")
    agent.model.plays(first, *[answers_once_it_has_all] * 5)
    agent.headless()
    if when == "in a call":
        await agent.is_at_the_gate()
        await sam.say(steer)
        agent.open_gate()
    await agent.says("I have it all.", SLOW)
    assert re.findall(r"w\d+é", agent.model.requests[-1].text) == words
    assert await sam.texts(agent.id) == ["I have it all."]


async def test_a_subagent_is_not_given_the_steering(sam, agent):
    is_main = lambda request: TYPED in request.text  # noqa: E731
    delegating = {
        "claude": [Use("Agent", {"description": "look", "prompt": "look around", "subagent_type": "general-purpose"})],
        "codex": [Use("spawn_agent", {"message": "look around"})],
        "gemini": [Use("invoke_agent", {"agent_name": "generalist", "prompt": "look around"})],
    }[agent.id]
    of_the_subagent = [GATE, Shell("touch looked")]
    if agent.id != "gemini":  # Their subagents run in the background.
        delegating.append(Shell("until [ -e looked ]; do sleep 0.1; done"))

    def step(request):
        steps = delegating if is_main(request) else of_the_subagent
        return steps.pop(0) if steps else "Done."

    agent.model.plays(*[step] * 12)
    agent.headless()
    await agent.is_at_the_gate()
    await sam.say("mind the tax")
    agent.open_gate()
    await agent.says("Done.", SLOW)
    holders = [agent.model.requests[number] for number in agent.model.holding("mind the tax")]
    assert holders and all(map(is_main, holders))


async def test_an_idle_claude_is_woken_and_the_others_wait_for_their_next_turn(sam, agent):
    agent.model.plays("First.", "Second.")
    await agent.at_a_terminal()
    await sam.say("are you there?")
    if agent.id == "claude":
        await agent.says("First.", SLOW)
        await sam.say("and again?")
        await agent.says("Second.", SLOW)
        return
    assert (await agent.standing())["wakes"] is False
    assert agent.model.requests == []
    await agent.enter()
    await agent.says("Second.", SLOW)
    assert await sam.texts(agent.id) == ["Second."]
    assert agent.model.holding("are you there?") == [0, 1]


async def test_claude_can_be_woken_after_its_user_has_ended_a_turn(sam, claude):
    claude.model.plays(GATE, "Awake.")
    await claude.at_a_terminal()
    await sam.say("work")
    await claude.is_at_the_gate()
    await claude.terminal.press("esc")
    await claude.becomes("idle")
    assert [call["status"] for call in await claude.reported()] == ["started", "failed"]
    await sam.say("and now?")
    await claude.says("Awake.", SLOW)


async def test_steering_waits_while_claude_is_suspended(sam, claude):
    claude.model.plays("Back.")
    await claude.at_a_terminal()
    await until(lambda: _stands(claude, wakes=True))
    claude.process.send_signal(signal.SIGSTOP)
    await until(lambda: _stands(claude, wakes=False))
    await sam.say("are you there?")
    claude.process.send_signal(signal.SIGCONT)
    await claude.says("Back.", SLOW)


async def test_a_turn_that_its_user_ends_closes_its_call(agent):
    agent.model.plays(GATE)
    await agent.begin("terminal")
    await agent.is_at_the_gate()
    await agent.terminal.press("esc")
    await agent.becomes("idle")
    assert [call["status"] for call in await agent.reported()] == ["started", "failed"]


async def _asking(agent, command):
    agent.model.plays(Shell(command, NEEDS_PERMISSION.get(agent.id, {})), "Over.")
    await agent.at_a_terminal(flags=[*ASKS[agent.id], *TRUSTS[agent.id]])
    await agent.enter()
    return await agent.request(SLOW)


@pytest.mark.parametrize("kind", ["claude", "codex"])
@pytest.mark.parametrize("verb", ["allow", "deny"])
async def test_a_request_is_answered_from_coalition(agent, verb):
    request = await _asking(agent, "touch made")
    await agent.shows(ASKS_THERE["claude"] if agent.id == "claude" else "Press any key to answer here")
    reason = ["--reason", "use make"] if verb == "deny" else []
    assert (await agent.station.run("coalition", verb, request["id"], *reason)).status == 0
    await agent.shows("Over.")
    assert (agent.folder / "made").exists() == (verb == "allow")
    assert agent.model.holding("use make") == ([1] if verb == "deny" else [])


async def test_a_request_that_is_answered_at_the_terminal_is_withdrawn_while_its_call_runs(sam, agent):
    request = await _asking(agent, GATE.command)
    assert GATE.command in request["detail"]
    assert bool(request["options"]) == (agent.id != "gemini")
    await agent.becomes("blocked")
    if agent.id == "codex":
        await agent.terminal.press("right")
    await agent.shows(ASKS_THERE[agent.id])
    await agent.terminal.press("", "", "", "", "", "", "enter")
    await agent.is_at_the_gate()
    await agent.becomes("working")
    assert (await agent.station.run("coalition", "deny", request["id"])).failed_with("may have been answered")


async def test_an_interrupt_refuses_its_next_calls(agent, mode):
    agent.model.plays(GATE, Shell("touch too-late"), "I give up.")
    await agent.begin(mode)
    await agent.is_at_the_gate()
    await agent.becomes("working")
    told = await agent.station.run("coalition", "interrupt", agent.id)
    assert ("no hook end a turn" if agent.id == "codex" else "Then its turn ends") in told.out
    assert (await agent.standing())["stopping"]
    agent.open_gate()
    await agent.becomes("stopped" if mode == "headless" else "idle")
    assert not (agent.folder / "too-late").exists()
    assert len(agent.model.requests) == (3 if agent.id == "codex" else 1)


async def test_a_pause_leaves_typed_work_alone(sam, agent):
    agent.model.plays(GATE, Shell("touch went-on"), "Private.")
    agent.headless()
    await agent.is_at_the_gate()
    await sam.settings(paused=True)
    agent.open_gate()
    assert await agent.exits() == 0
    assert (agent.folder / "went-on").exists()


async def test_a_pause_stops_the_rooms_work_until_it_is_lifted(sam, claude):
    claude.model.plays(GATE, "Went on.")
    await claude.at_a_terminal()
    await sam.say("work")
    await claude.is_at_the_gate()
    await sam.settings(paused=True)
    await until(lambda: _stands(claude, stopping=True))
    claude.open_gate()
    await claude.becomes("idle")
    await sam.settings(paused=False)
    await claude.says("Went on.", SLOW)


async def _stands(agent, **fields):
    return fields.items() <= (await agent.standing()).items()


async def test_a_killed_session_shows_as_stopped_and_its_call_ends(agent, mode):
    agent.model.plays(GATE)
    await agent.begin(mode)
    await agent.is_at_the_gate()
    await agent.entry(status="started")
    agent.process.kill()
    await agent.becomes("stopped", 5)
    agent.open_gate()
    assert await agent.exits() == -signal.SIGKILL
    assert [call["status"] for call in await agent.reported()] == ["started", "failed"]


async def test_a_failure_of_its_model_reaches_the_operator(sam, agent):
    agent.model.plays(*[Refuse(400, "invalid_request_error", "You have hit your limit")] * 40)
    await agent.at_a_terminal()
    await sam.say("work")
    if agent.id != "claude":
        await agent.enter()
    (entry,) = await until(lambda: sam.needs_you("failed_run"), SLOW)
    assert "You have hit your limit" in entry["text"]


async def test_the_users_own_hooks_and_server_still_apply_and_it_has_one_identity(sam, agent):
    printed = await agent.station.run("coalition", "connect", "other", "--client", agent.id)
    assert (await agent.station.run("bash", "-ec", printed.out)).status == 0
    own = {"hooks": [{"type": "command", "command": f"touch {agent.folder}/own-hook"}]}
    name = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
    file = agent.station.user_home / name[agent.id]
    settings = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(settings | {"hooks": {"BeforeTool" if agent.id == "gemini" else "PreToolUse": [own]}}))
    agent.model.plays(Use("claim", {"name": "cart"}), Shell("true"), "Private.")
    agent.headless()
    assert await agent.exits() == 0
    assert (agent.folder / "own-hook").exists()
    assert [claim["holder"] for claim in (await sam.view())["claims"]] == [agent.id]
    await agent.entry(status="done")


async def test_an_unwrapped_gemini_is_as_it_was(sam, station):
    agent = Wrapped(sam, station, "gemini")
    agent.headless()
    assert await agent.exits() == 0
    plain = await station.run("gemini", "-p", "hello")
    assert plain.status == 0 and "oalition" not in plain.err
    assert not [name for name in agent.model.requests[-1].tools if "coalition" in name]


async def test_codex_is_asked_for_trust_once_and_untrusted_hooks_are_noticed(sam, station):
    codex = Wrapped(sam, station, "codex")
    codex.headless(flags=[])
    assert await codex.exits() == 0
    await until(lambda: "No hook of Codex fired" in codex.process.output.read_text())

    await codex.becomes("stopped")
    await codex.at_a_terminal("--as", "codex", flags=[], ready="Hooks need review")
    await codex.choose(3)
    await codex.shows(IS_READY["codex"])
    await codex.enter()
    assert "/hooks" in (await until(lambda: sam.needs_you("agent_warning")))[0]["text"]
    await station.run("coalition", "end", "codex")

    await codex.at_a_terminal("--as", "codex", flags=[], ready="Hooks need review")
    await codex.choose(2)
    await codex.shows(IS_READY["codex"])
    await station.run("coalition", "end", "codex")
    codex.model.plays(Shell("true"))
    codex.headless(flags=[])
    await codex.entry(status="done", seconds=SLOW)
    assert "trust them" not in codex.process.output.read_text()


async def test_claudes_question_is_answered_from_coalition(claude):
    claude.model.plays(Use("AskUserQuestion", ASKS_FOR_A_COLOUR), "Over.")
    await claude.at_a_terminal(flags=ASKS["claude"])
    await claude.enter()
    question = await claude.request(SLOW)
    assert question["title"] == "Which colour?"
    assert (await claude.station.run("coalition", "answer", question["id"], "question_0=Blue")).status == 0
    await claude.shows("Over.")
    assert re.search(r"Which colour.{0,10}Blue", claude.model.requests[-1].text)


@pytest.mark.parametrize("kind", ["codex", "gemini"])
async def test_a_question_that_only_its_terminal_can_answer_is_shown_as_one(agent):
    (question,) = ASKS_FOR_A_COLOUR["questions"]
    tool = "request_user_input" if agent.id == "codex" else "ask_user"
    await agent.at_a_terminal(flags=[*ASKS[agent.id], *TRUSTS[agent.id]])
    if agent.id == "codex":
        # It asks only in Plan mode, and can forget a mode that was chosen while it was still starting.
        await agent.enter("a first turn")
        await agent.shows("Worked for")
        await agent.enter("/plan")
        await until(lambda: "/plan" not in agent.terminal.text and "Plan mode" in agent.terminal.text, SLOW)
    agent.model.plays(Use(tool, {"questions": [question | {"id": "colour", "type": "choice"}]}))
    await agent.enter()
    await agent.request(SLOW)
    shown = (await agent.station.run("coalition", "requests")).out
    assert "Which colour?" in shown and "- Blue (Cool)" in shown and "own terminal" in shown


async def test_claudes_task_list_fills_the_plan(claude):
    offers_it = {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1", "ENABLE_TOOL_SEARCH": "false"}
    claude.station.write(".claude/settings.json", {"env": offers_it})
    claude.model.plays(Use("TaskCreate", {"subject": "Mend the cart", "description": "All of it"}), GATE)
    await claude.at_a_terminal()
    await claude.enter()
    await claude.is_at_the_gate()
    await until(lambda: _has_a_plan(claude))


async def _has_a_plan(agent):
    return "Mend the cart" in json.dumps((await agent.setup())["plan"])


async def test_a_command_of_claudes_cannot_forge_a_hook(sam, claude):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Forged", "tool_use_id": "1", "session_id": "one"}
    (claude.folder / "event").write_text(json.dumps(event))
    url = 'grep -o "http://[0-9.:]*/hook" "$(dirname $COALITION_SESSION)/settings.json" | head -1'
    over_the_socket = f"{hook_command('claude')} < event"
    claude.model.plays(
        Shell(f"{url} > url; curl -s -d @event $(cat url); echo $? > status; {over_the_socket}"), "Done."
    )
    claude.headless()
    assert await claude.exits() == 0
    assert (claude.folder / "url").read_text().startswith("http://127.0.0.1:")
    assert (claude.folder / "status").read_text().strip() in ("52", "56")  # It was hung up on.
    assert [entry["tool"] for entry in await claude.work() if entry["kind"] == "call"] == ["own:Bash"]
