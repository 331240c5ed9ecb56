"""What a room with no agent in it says."""

from pathlib import Path

from textual.strip import Strip

from coalition_tui.runner.vendors.registry import VENDORS
from coalition_tui.tui.style.drawing import BLANK, BOLD, does, wrapped
from coalition_tui.tui.view import View


def welcome(view: View, width: int, height: int, *, below: bool) -> list[Strip]:
    """It takes the space that the messages leave, if that is enough."""
    live = view.session.live
    ink = view.ink
    width = width - 2
    if height < 1:
        return []
    if live is None:
        problem = view.session.problem
        return [BLANK, *wrapped(width, (problem.message if problem else "Opening the room…", ink.muted), indent=3)]
    if any(member.kind == "agent" for member in live.room.members):
        hint = "Nothing has been said yet. Write an order below, or begin with /task to queue one."
        if below:
            return []
        return [BLANK, *wrapped(width, (hint, ink.muted), indent=3)]
    has_other_work = any((live.room.model_extra or {}).values())
    if live.room.archived or has_other_work or (view.session.me and view.session.me.role == "viewer"):
        return []
    key = ink.accent + BOLD
    command = "coalition connect ID" + ("" if live.room.id == "lobby" else f" --room {live.room.id}")
    paragraphs = [
        wrapped(width, ("No agents here yet.", BOLD), indent=3),
        *_elsewhere(view, width),
        *_offers(view, width),
        wrapped(
            width, (view.keymap.shown("demo"), key + does("demo")), " starts a demo with example agents.", indent=3
        ),
        wrapped(
            width,
            ("/connect", key + does("connect")),
            " brings in any other. In a shell: ",
            (command, ink.success),
            indent=3,
        ),
    ]
    spacious = [row for paragraph in paragraphs for row in (BLANK, *paragraph)]
    if len(spacious) <= height:
        return spacious
    if below:
        return []
    return [row for paragraph in paragraphs for row in paragraph]


def _elsewhere(view: View, width: int) -> list[list[Strip]]:
    """The agents that worked in this project before it had a room. They stay in theirs."""
    project = view.session.projects.project
    if project is None:
        return []
    places = (project.main_folder, f"{project.main_folder}.worktrees")
    team = [mate for mate in view.session.personal.team if mate.setup and mate.work.state != "stopped"]
    return [
        wrapped(
            width,
            f"{mate.id} works here, in ",
            (f"/room {mate.room}", view.ink.accent + does("rooms", mate.room)),
            indent=3,
        )
        for mate in team[:5]
        if mate.setup and any(Path(mate.setup.folder).is_relative_to(place) for place in places)
    ]


def _offers(view: View, width: int) -> list[list[Strip]]:
    """The coding agents that are installed, or else how to get one."""
    if view.in_browser:
        return []
    key = view.ink.accent + BOLD
    launcher = view.session.launcher
    if not launcher.installed:
        return [wrapped(width, ("/start", key + does("start")), " runs Claude Code, Codex or Gemini CLI.", indent=3)]
    where = "on the far machine" if launcher.is_far else "in this folder"
    if view.session.projects.project:
        where = "in this project"
    starts = [
        wrapped(width, (f"/start {kind}", key + does("start", kind)), f" runs {VENDORS[kind].title} {where}.", indent=3)
        for kind in launcher.installed
        if kind in VENDORS
    ]
    return [[row for rows in starts for row in rows]]
