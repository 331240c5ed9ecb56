"""Opening a project, and giving it its commands."""

from typing import TYPE_CHECKING

from coalition_tui.local.saved_text import typed_path
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import spelled_out
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions.team import may_run_programs
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Field, Form, Reader, Values

if TYPE_CHECKING:
    from coalition_tui.review.operations import ProjectState

action = Actions()


@action(slash="project", usage="[DIR]", when=may_run_programs, menu=True)
async def project(ctx: Context, folder: str = "") -> None:
    """This project's set-up and check commands. With a folder, open that repository's room."""
    projects = ctx.session.projects
    if folder:
        path = folder if ctx.session.launcher.is_far else str(typed_path(folder))
        await ctx.ui.enter_room(await projects.room_for(ctx.host, path))
    elif state := await projects.read_project():
        await ask_for_commands(ctx, state)
    else:
        raise CoalitionError("not_found", "This room has no project. /project DIR opens a repository's own room.")


async def ask_for_commands(ctx: Context, state: "ProjectState") -> bool:
    """False if the person has not saved them."""
    from coalition_tui.review import operations
    from coalition_tui.review.projects import SUGGESTIONS_FILE

    async def save(values: Values) -> None:
        await ctx.session.workbench.call(operations.set_commands, state.folder, values["setup"], values["check"])
        ctx.ui.say(f"Saved the commands of {state.short_folder}.")

    notes = [state.problem] if state.problem else []
    for name, text in state.suggested:
        if text:
            notes.append(f"{SUGGESTIONS_FILE} suggests this {name}. It runs only if you save it:\n{spelled_out(text)}")
    labels = {"setup": "Set-up: it gets a new worktree ready", "check": "Check: it tests an agent's work"}
    fields = []
    for name, label in labels.items():
        value = getattr(state.commands, name) or getattr(state.suggested, name)
        fields.append(Field(name, label, value, many_lines="\n" in value))
    is_suggested = bool(state.suggested.setup or state.suggested.check)
    form = Form(f"The project {state.short_folder}", fields, save, note="\n\n".join(notes), careful=is_suggested)
    return bool(await ctx.ui.ask(form))


@action(slash="output", usage="[TITLE]", offered_when=lambda ctx: any(one.lines for one in ctx.session.outputs.all))
async def show_output(ctx: Context, title: str = "") -> None:
    """The whole output of the last set-up or check."""
    fitting = [one for one in ctx.session.outputs.all if one.lines and title in ("", one.title)]
    if not fitting:
        raise CoalitionError("not_found", "Nothing has printed any output yet.")
    text = "\n".join(fitting[-1].lines)
    if await ctx.ui.ask(Reader(fitting[-1].title, text, {"y": "copy all of it"})):
        await ctx.ui.copy(text)
