"""Starting, stopping and speaking to the person's own agents."""

import asyncio
import shlex
from itertools import count
from pathlib import Path

from coalition_tui.protocol.activity import Capture
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.ids import is_id, numbered, parse_id
from coalition_tui.protocol.text import check_text
from coalition_tui.protocol.work import BUSY, Teammate
from coalition_tui.runner.vendors.registry import VENDORS
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Choice, Field, Form, Picker, Reader, Values

action = Actions()


def may_run_programs(ctx: Context) -> bool:
    return not ctx.view.in_browser


def _has_team_to_bring_back(ctx: Context) -> bool:
    session = ctx.session
    running = {(mate.room, mate.id) for mate in session.personal.team if mate.work.state != "stopped"}
    return session.live is not None and bool(session.launcher.remembered - running)


@action(slash="start", usage="[ID] [KIND] [--dir DIR] [--worktree] …", when=may_run_programs, menu=True)
async def start(ctx: Context, text: str = "") -> None:
    """Start a coding agent in this room. With nothing after it, bring back your team."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise CoalitionError("usage", f"/start: {error}.") from None
    await ctx.session.launcher.look()
    await ctx.session.projects.read_project()
    if words:
        await launch(ctx, ["start", *_start_arguments(ctx, words)], "Starting it…")
    elif _has_team_to_bring_back(ctx):
        await start_team(ctx)
    else:
        await new_agent(ctx)


def _free_id(ctx: Context, base: str) -> str:
    """Each project has ids of its own."""
    taken = {member.id for member in ctx.live.room.members}
    if ctx.session.projects.project is None:
        taken |= {mate.id for mate in ctx.session.personal.team}
    return next(name for name in (numbered(base, number) for number in count(1)) if name not in taken)


def _start_arguments(ctx: Context, words: list[str]) -> list[str]:
    first, *rest = words
    first = first.removeprefix("@")
    if first in VENDORS and rest and not rest[0].startswith("-") and rest[0] not in VENDORS:
        first, rest = rest[0], [first, *rest[1:]]  # As in `/start claude coder`.
    if rest and rest[0] in VENDORS:
        rest = ["--kind", *rest]
    rooms = {mate.room for mate in ctx.session.personal.team if mate.id == first}
    belongs_elsewhere = first in VENDORS and rooms and ctx.room_id not in rooms and not ctx.session.projects.project
    if belongs_elsewhere:
        earlier = [mate.id for mate in ctx.session.team_here if mate.id.startswith(f"{first}-")]
        if earlier:
            first, rest = (earlier[0], rest)
        else:
            first, rest = (_free_id(ctx, first), ["--kind", first, *rest])
    return ["--room", ctx.room_id, first, *rest]


async def launch(ctx: Context, arguments: list[str], meanwhile: str, *, in_a_form: bool = False) -> None:
    """It takes seconds, and by then the person may be typing. So a refusal does not come back to the composer."""
    ctx.ui.say(meanwhile)
    named = [word for word in arguments[1:] if is_id(word) and word != ctx.room_id]
    output = ctx.session.outputs.begin(ctx.room_id, " ".join([arguments[0], *named[:1]]))
    try:
        ctx.ui.say(await ctx.session.launcher.run(arguments, output.add))
        output.end(failed=False)
    except CoalitionError as error:
        output.end(failed=True)
        if in_a_form:
            raise
        ctx.ui.say(error.message, error=True)
    finally:
        await ctx.session.launcher.look()


@action("ctrl+r", hint="start team", when=may_run_programs, offered_when=_has_team_to_bring_back, menu=True)
async def start_team(ctx: Context) -> None:
    """Bring back all the agents that you started before."""
    await launch(ctx, ["start"], "Bringing back your team…")


@action("n", scope="agents", hint="new", when=may_run_programs)
async def new_agent(ctx: Context) -> None:
    """Start a further agent."""
    launcher = ctx.session.launcher
    choices = [
        Choice(kind.name, kind.title, "" if kind.name in launcher.installed else "not installed")
        for kind in VENDORS.values()
    ]
    kind = await ctx.ui.ask(Picker("Start an agent", sorted(choices, key=lambda choice: choice.aside)))
    if kind is None:
        return

    async def submit(values: Values) -> None:
        chosen = [parse_id(values["id"]), "--kind", kind, "--room", ctx.room_id, f"--dir={values['folder'] or '.'}"]
        await launch(ctx, ["start", *chosen, *values["options"]], "Starting it…", in_a_form=True)

    folder = "~" if launcher.is_far else str(Path.cwd())
    if project := ctx.session.projects.project:
        folder = project.folder
    fields = [
        Field("id", "Its id", _free_id(ctx, kind)),
        Field("folder", "The folder that it works in", folder),
        Field("options", "Options", boxes=[Box("--worktree", "In a git worktree and branch of its own", False)]),
    ]
    await ctx.ui.ask(Form(f"Start {VENDORS[kind].title}", fields, submit, verb="start", careful=True))


async def which_mate(ctx: Context, typed: str, title: str) -> Teammate | None:
    team = [mate for mate in ctx.session.personal.team if mate.work.state != "stopped"]
    if not typed:
        picker = Picker(title, [Choice(one, one.id, one.room) for one in team], empty="None of your agents is running.")
        return ctx.mate or await ctx.ui.ask(picker)
    found = await ctx.operator().find(parse_id(typed.removeprefix("@").rstrip(":,")))
    return next((mate for mate in found if mate.room == ctx.room_id), found[0])


@action("e", scope="agents", slash="end", usage="[ID] [--forget] [--remove]", hint="end")
async def end_agent(ctx: Context, text: str = "") -> None:
    """End an agent's process. Its conversation and its files stay."""
    if text:
        words = text.split()
        is_here = any(mate.id == words[0].removeprefix("@") for mate in ctx.session.team_here)
        await launch(ctx, ["end", *(["--room", ctx.room_id] if is_here else []), *words], "Ending it…")
    elif mate := await which_mate(ctx, "", "End"):
        consequence = "A turn that is running is cut off. Its conversation, files and branch stay."
        if await ctx.confirm(f"End {mate.id}?", consequence, "end it"):
            await launch(ctx, ["end", mate.id, "--room", mate.room], "Ending it…")


@action("s", scope="agents", hint="start", when=may_run_programs, listed=False)
async def start_again(ctx: Context) -> None:
    """Start this agent again, in its earlier conversation."""
    if ctx.mate is None:
        await new_agent(ctx)
    elif await ctx.confirm(f"Start {ctx.mate.id}?", "It goes on with its earlier conversation.", "start it"):
        await launch(ctx, ["start", ctx.mate.id, "--room", ctx.mate.room], "Starting it…")


def _has_agent_at_work(ctx: Context) -> bool:
    return any(
        mate.work.state in BUSY or mate.work.commands for mate in ([ctx.mate] if ctx.mate else ctx.session.team_here)
    )


@action("ctrl+x", slash="interrupt", usage="[ID]", hint="interrupt", offered_when=_has_agent_at_work, menu=True)
async def interrupt(ctx: Context, text: str = "") -> None:
    """End your agent's turn and drop its order. With no id, the one in focus or else all."""
    agent = None
    room = ctx.room_id
    if text or ctx.mate:
        chosen = await which_mate(ctx, text, "Interrupt")
        if chosen is None:
            return
        agent, room = chosen.id, chosen.room
    is_here = room == ctx.room_id
    has_an_order_on_its_way = is_here and ctx.opened and ctx.session.outbox.shown_in(room, ctx.opened.room.seq)
    mates = await _interrupt(ctx, agent, room)
    if has_an_order_on_its_way:
        await _overtake_the_order(ctx, [mate for mate in mates if mate.work.state not in BUSY])


async def _overtake_the_order(ctx: Context, mates: list[Teammate]) -> None:
    """These agents were idle only because the person's last message had not reached them."""
    for mate in mates:
        ctx.ui.say(f"Your last message is still on its way. It is dropped when it reaches {mate.id}.")
        while ctx.session.outbox.shown_in(mate.room, ctx.live.room.seq) and ctx.session.room_id == mate.room:
            await asyncio.sleep(0.01)
        await _interrupt(ctx, mate.id, mate.room)
        ctx.ui.say(f"Interrupted {mate.id}.")


async def _interrupt(ctx: Context, agent: str | None, room: str) -> list[Teammate]:
    def say_at_once(here: list[Teammate]) -> None:
        if any(mate.work.state in BUSY for mate in here) and not ctx.view.is_plain:
            ctx.ui.say(_what_an_interrupt_does(ctx, here, agent))

    operator = ctx.operator()
    through = ctx.opened.room.seq if ctx.opened and room == ctx.room_id else None
    mates = await operator.interrupt(agent, room, through, host_seconds=10, on_stopped_here=say_at_once)
    ctx.ui.say(_what_an_interrupt_does(ctx, mates, agent))
    busy = [mate for mate in mates if mate.work.state in BUSY]
    is_slow = any(mate.setup and mate.setup.interrupt_means for mate in busy)
    if busy and not is_slow and all([await operator.has_stopped(mate, 10) for mate in busy]):
        unreached = " The host does not answer, so any others were not reached." if operator.host_is_away else ""
        ctx.ui.say(f"Interrupted {_names(ctx, busy)}.{unreached}")
    return mates


def _names(ctx: Context, mates: list[Teammate]) -> str:
    return ", ".join(mate.id if mate.room == ctx.room_id else f"{mate.id} in {mate.room}" for mate in mates)


def _what_an_interrupt_does(ctx: Context, mates: list[Teammate], agent: str | None) -> str:
    busy = [mate for mate in mates if mate.work.state in BUSY]
    remarks = [f"{mate.id} {mate.remark}" for mate in mates if mate.remark]
    if busy:
        slow = [f"{one.id}: {one.setup.interrupt_means}" for one in busy if one.setup and one.setup.interrupt_means]
        return " ".join([f"Stopping {_names(ctx, busy)}…", *slow, *remarks])
    if remarks:
        return " ".join(remarks)
    if agent is None and len(mates) != 1:
        return "None of your agents here is working."
    at_work = [mate.id for mate in ctx.session.team_here if mate.work.state in BUSY and mate.id != agent]
    others = f" {' and '.join(at_work)} goes on: /stop {at_work[0]} stops it." if agent and at_work else ""
    return f"{_names(ctx, mates) or agent} is not working.{others}"


@action(slash="stop", usage="[ID]", listed=False)
async def stop(ctx: Context, text: str = "") -> None:
    """The same as /interrupt."""
    await interrupt(ctx, text)


@action("t", scope="agents", slash="tell", usage="ID WORDS", hint="tell", private=True)
async def tell(ctx: Context, text: str = "") -> None:
    """Speak to your agent in private, or run one of its own commands. Its answer is for you alone."""
    name, words = [*text.split(maxsplit=1), "", ""][:2]
    mate = await which_mate(ctx, name, "Speak in private to")
    if mate is None:
        return
    if words:
        await _tell(ctx, mate, words)
        return

    async def submit(values: Values) -> None:
        await _tell(ctx, mate, values["words"])

    await ctx.ui.ask(Form(f"In private to {mate.id}", [Field("words", "Your words")], submit, verb="tell it"))


async def _tell(ctx: Context, mate: Teammate, words: str) -> None:
    operator = ctx.operator()
    (mate,) = await operator.find(mate.id, mate.room)
    check_text(words)
    await ctx.session.named_files.upload(words, [mate], ctx.operator)
    if mate.work.paused:
        ctx.ui.say(f"For {mate.id} alone: it is paused or muted, and gets this once that is lifted.")
    elif mate.work.state in BUSY:
        key = ctx.view.keymap.shown("interrupt") if not ctx.view.is_plain else "/interrupt"
        ctx.ui.say(f"For {mate.id} alone: queued until its turn ends. {key} interrupts it and delivers this now.")

    async def show_answer() -> None:
        if answer := await operator.tell(mate, words, wait=True):
            ctx.ui.say(f"{mate.id}, in private: {answer}")

    if ctx.view.is_plain or operator.is_direct(mate):  # There the answer does not stream in.
        ctx.ui.spawn(show_answer())
    else:
        await operator.tell(mate, words, wait=False)


@action("f6", slash="agents", usage="[ID]", menu=True)
async def agents_tab(ctx: Context, text: str = "") -> None:
    """Agents tab: your team in all rooms, with each one's turn, plan, files and log."""
    team = [*ctx.session.team_here, *ctx.session.personal.team]
    mate = next((mate for mate in team if mate.id == text.removeprefix("@").lower()), None)
    if text and mate is None:
        raise CoalitionError("member_not_found", f"You have no agent {quoted(text)} that reports its work.")
    await ctx.ui.show_agent(mate)


async def show_whole_call(ctx: Context, agent: str, whole: Capture) -> None:
    from coalition_tui.tui.work_text.call_parts import for_a_window, parts_of

    parts = parts_of(whole)
    title = f"{agent} · {whole.title or whole.tool} · for you alone"
    if await ctx.ui.ask(Reader(title, lambda width: for_a_window(parts, width, ctx.view.ink), {"y": "copy all of it"})):
        await ctx.ui.copy("\n".join(part.text for part in parts))
