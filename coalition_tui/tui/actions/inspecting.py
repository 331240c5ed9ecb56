"""For an agent's developer: comparing two runs, and calling a tool by hand."""

from typing import TYPE_CHECKING, Any

from coalition_tui.protocol.activity import ServerTool, ToolServer
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Choice, Field, Form, Mistake, Picker, Reader, Values

if TYPE_CHECKING:
    from coalition_tui.inspecting.runs import Run
    from coalition_tui.inspecting.tool_form import Parameter

action = Actions()


@action("c", scope="activity", slash="compare", hint="compare runs")
async def compare_runs(ctx: Context) -> None:
    """Compare two runs: where their calls first part, and their time, tokens and results."""
    from coalition_tui.inspecting.comparison import compare
    from coalition_tui.inspecting.runs import latest_runs
    from coalition_tui.tui.work_text.call_parts import CallPart, for_a_window

    runs = await latest_runs(ctx.room)
    if len(runs) < 2:
        raise CoalitionError("not_found", "It takes two runs. Make another with: coalition watch -- python agent.py")
    one = await ctx.ui.ask(Picker("Compare this run", _as_choices(runs)))
    if one is None:
        return
    others = [run for run in runs if run is not one]
    if other := await ctx.ui.ask(Picker("With this one", _as_choices(others))):
        sections = await compare(ctx.room, *sorted([one, other], key=lambda run: run.number))
        parts = [CallPart(title, "diff", "\n".join(lines)) for title, lines in sections]
        await ctx.ui.ask(
            Reader("Two runs: − the earlier, + the later", lambda width: for_a_window(parts, width, ctx.view.ink))
        )


def _as_choices(runs: "list[Run]") -> "list[Choice[Run]]":
    return [Choice(run, run.name, run.figures) for run in runs]


def require_a_terminal(ctx: Context) -> None:
    if ctx.view.in_browser:
        raise CoalitionError("forbidden", "Tools are called by hand only from a terminal.")


@action("x", scope="activity", slash="call", usage="[SERVER] [TOOL]", hint="call a tool")
async def call_by_hand(ctx: Context, text: str = "") -> None:
    """Call a tool of a lent or tapped MCP server, through a form."""
    from coalition_tui.inspecting import by_hand

    require_a_terminal(ctx)
    server_name, _, tool_name = text.partition(" ")
    server = await _which_server(ctx, server_name)
    if server is None:
        return
    ctx.ui.say(f"Asking {server.name} for its tools…")
    tools = await by_hand.tools_of(ctx.session.link, server.name)
    if tool_name:
        await _fill_in(ctx, server, by_hand.tool_named(tools, tool_name.strip()))
        return
    choices = [Choice(tool, tool.name, one_line(tool.description, 80)) for tool in tools]
    if tool := await ctx.ui.ask(Picker(f"The tools of {server.name}", choices)):
        await _fill_in(ctx, server, tool)


async def _which_server(ctx: Context, name: str) -> ToolServer | None:
    from coalition_tui.inspecting import by_hand

    servers = await by_hand.servers(ctx.session.link)
    if not servers:
        raise CoalitionError("not_found", by_hand.NO_SERVERS)
    if named := [one for one in servers if one.name == name]:
        return named[0]
    choices = [Choice(one, one.name, one_line(f"{one.kind} {one.command}", 80)) for one in servers]
    return await ctx.ui.ask(Picker("Call a tool of", choices, query=name))


def _field_of(number: int, parameter: "Parameter") -> Field:
    """It goes by its number, since a tool's names could be any of a form's own."""
    if parameter.choices:
        boxes = [Box(choice, choice, False) for choice in parameter.choices]
        return Field(str(number), parameter.about, boxes=boxes, picks_one=True)
    return Field(str(number), parameter.about, many_lines=parameter.kind in ("array", "object"))


async def _fill_in(ctx: Context, server: ToolServer, tool: ServerTool) -> None:
    from coalition_tui.inspecting import by_hand
    from coalition_tui.inspecting.tool_form import arguments_from, parameters_of

    parameters = parameters_of(tool.input_schema)

    async def submit(values: Values) -> None:
        arguments: dict[str, Any] = {}
        for number, parameter in enumerate(parameters):
            typed = "".join(values[str(number)])
            try:
                arguments |= arguments_from([parameter], {parameter.name: typed} if typed else {})
            except CoalitionError as error:
                raise Mistake(str(number), error.message) from None
        ctx.ui.spawn(make_call(ctx, server.name, tool.name, arguments))

    fields = [_field_of(number, parameter) for number, parameter in enumerate(parameters)]
    note = f"{one_line(tool.description, 400)}\n{by_hand.warning_for(server, read_only=tool.read_only)}".strip()
    title = f"Call {server.name}.{one_line(tool.name)}"
    await ctx.ui.ask(Form(title, fields, submit, note=note, verb="call it", careful=not tool.read_only))


async def make_call(ctx: Context, server: str, tool: str, arguments: dict[str, Any]) -> None:
    made = await ctx.room.call_lent_tool(server, tool, arguments)
    await ctx.ui.show_own_call(made.call)
    ctx.ui.say(f"Your call of {one_line(tool)} {'failed' if made.failed else 'is done'}.", error=made.failed)
