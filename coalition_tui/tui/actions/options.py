"""Changing a running agent: its model, its mode, its other options and its conversation."""

from coalition_tui.protocol.choices import MODE, MODEL, AgentOption, option_named
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.team import launch, may_run_programs, which_mate
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Picker

action = Actions()


async def _mate_and_rest(ctx: Context, text: str, title: str) -> tuple[Teammate | None, str]:
    """The id can be left out. It then means the selected agent, or the only one here, or else the person picks."""
    first, _, rest = text.partition(" ")
    is_an_id = first.startswith("@") or any(mate.id == first.lower() for mate in ctx.session.personal.team)
    if is_an_id:
        return await which_mate(ctx, first, title), rest.strip()
    running_here = [mate for mate in ctx.session.team_here if mate.work.state != "stopped"]
    if len(running_here) == 1 and ctx.mate is None:
        return running_here[0], text
    return await which_mate(ctx, "", title), text


@action("m", scope="agents", slash="model", usage="[ID] [MODEL]", hint="model")
async def set_model(ctx: Context, text: str = "") -> None:
    """Change your agent's model."""
    mate, value = await _mate_and_rest(ctx, text, "Change the model of")
    if mate:
        await _set(ctx, mate, MODEL, value)


@action(slash="mode", usage="[ID] [MODE]")
async def set_mode(ctx: Context, text: str = "") -> None:
    """Change your agent's mode, which decides what it may do without asking."""
    mate, value = await _mate_and_rest(ctx, text, "Change the mode of")
    if mate:
        await _set(ctx, mate, MODE, value)


@action(slash="set", usage="[ID] [OPTION] [VALUE]")
async def set_option(ctx: Context, text: str = "") -> None:
    """Change any of your agent's options."""
    mate, rest = await _mate_and_rest(ctx, text, "Change an option of")
    if mate:
        name, _, value = rest.partition(" ")
        await _set(ctx, mate, name, value.strip())


async def _set(ctx: Context, mate: Teammate, name: str, typed: str) -> None:
    operator = ctx.operator()
    mate = await operator.find_one(mate.id, mate.room)
    option = await _which_option(ctx, mate, await operator.options(mate), name)
    if option is None:
        return
    value = typed or await _which_value(ctx, mate, option)
    if value:
        option = await operator.set_option(mate, option.id, value)
        ctx.ui.say(f"{mate.id}'s {option.id} is now {option.label}.")


async def _which_option(ctx: Context, mate: Teammate, options: list[AgentOption], name: str) -> AgentOption | None:
    if name:
        return option_named(options, name, mate.id)
    choices = [Choice(option, option.id, option.label) for option in options]
    empty = f"{mate.id} offers no option that can be changed from here."
    return await ctx.ui.ask(Picker(f"{mate.id}'s options", choices, empty=empty))


async def _which_value(ctx: Context, mate: Teammate, option: AgentOption) -> str | None:
    """The present one comes first, so that a hasty Enter changes nothing."""
    present_first = sorted(option.choices, key=lambda choice: choice.value != option.value)
    choices = []
    for choice in present_first:
        mark = "now" if choice.value == option.value else ""
        choices.append(Choice(choice.value, choice.label, one_line(" · ".join(filter(None, [mark, choice.about])), 60)))
    return await ctx.ui.ask(Picker(f"{mate.id}'s {option.id}", choices))


@action(slash="fresh", usage="[ID]")
async def fresh_conversation(ctx: Context, text: str = "") -> None:
    """Give your agent a new conversation, with the same folder and options."""
    mate = await which_mate(ctx, text, "A new conversation for")
    if mate:
        operator = ctx.operator()
        ctx.ui.say(f"Giving {mate.id} a new conversation…")
        await operator.begin_anew(await operator.find_one(mate.id, mate.room))
        ctx.ui.say(f"{mate.id} has a new conversation, with the same folder and options.")


@action(slash="fork", usage="[ID] [NEW-ID]", when=may_run_programs)
async def fork_agent(ctx: Context, text: str = "") -> None:
    """Start a second agent from this one's conversation, with the same folder, model and mode."""
    name, *new = text.split() or [""]
    mate = await which_mate(ctx, name, "Fork")
    if mate is None:
        return
    if mate.setup and not mate.setup.can_fork:
        raise CoalitionError("conflict", f"{mate.id} cannot fork its conversation.")
    await launch(ctx, ["fork", mate.id, *new, "--room", mate.room], f"Forking {mate.id}…")
