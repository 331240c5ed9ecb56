"""The three single lines: the header, the reactions and the hints."""

import time
from typing import NamedTuple

from rich.style import Style
from textual import events
from textual.strip import Strip

from coalition_tui.protocol.text import one_line, plural
from coalition_tui.protocol.views import REACTIONS, SAID_IN_WORDS, Message, Reaction
from coalition_tui.tui.action import Action
from coalition_tui.tui.panes.pane import Pane
from coalition_tui.tui.panes.signals import NeedsRepaint, TextPressed
from coalition_tui.tui.panes.status import room_notes
from coalition_tui.tui.style.drawing import BOLD, REVERSE, Part, cut, does, joined, line, shown_if, spread, wrapped
from coalition_tui.tui.view import View

WIDE = 100
_NOTICE_SECONDS = 6


class Header(Pane):
    """The top line: the room, the tabs and the connection."""

    tab = "room"

    def draw(self, width: int, height: int) -> list[Strip]:
        session = self.session
        ink = self.ink
        room = session.live and session.live.room
        notes = [(f" {note} ", ink.warning + REVERSE) for note in (room_notes(room) if room else ())]
        name = (one_line(room.name, 40) if room else session.room_id, BOLD + does("rooms"))
        if room and room.topic:
            topic = (f"· {one_line(room.topic, 200)}", ink.muted + does("topic"))
        else:
            topic = None
        right = joined(
            "  ", [self._elsewhere(), self._state(), self._tabs(width), self._needs_you(width), self._menu()]
        )
        space = width - right.cell_length - 3 - joined(" ", notes).cell_length
        left = cut(joined(" ", [name, self._project(space - len(name[0])), topic]), space)
        return [spread(line(" ", joined(" ", [left, *notes])), line(right, " "), width)]

    def _project(self, space: int) -> Part:
        """Where space is short, the folder gives way to the branch."""
        project = self.session.projects.project
        if project is None:
            return None
        click = does("project")
        branch = one_line(project.branch or "no branch", 30)
        longest = min(self.size.width // 4, space - len(branch) - 5)
        folder = one_line(project.short_folder)
        if len(folder) > longest:
            folder = f"…{folder[-longest:]}"
        return line(
            shown_if(longest >= 8, (f" {folder} ", self.ink.muted + click)), (f" {branch}", self.ink.accent + click)
        )

    def _state(self) -> Part:
        state = self.session.state
        ink = self.ink
        mark, style = {"live": ("●", ink.success), "offline": ("✗", ink.error)}.get(state, ("○", ink.warning))
        where = self.session.endpoint.name.rpartition("://")[2]
        is_named = where != "local" and self.size.width >= WIDE
        return line((f"{mark} {state}", style), shown_if(is_named, (f" on {one_line(where, 24)}", ink.muted)))

    def _elsewhere(self) -> Part:
        others = [room for room in self.session.personal.rooms if room.id != self.session.room_id]
        unread = sum(room.unread for room in others if not room.archived)
        text = f"+{unread} elsewhere" if self.size.width >= WIDE + 20 else f"+{unread}"
        return shown_if(unread, (text, self.ink.muted + does("rooms")))

    def _tabs(self, width: int) -> Part:
        actions = {"room": "room_tab", "agents": "agents_tab", "review": "review_tab"}
        if not (self.session.projects.summaries or self.tab == "review"):
            del actions["review"]
        actions |= {name: f"{name}_tab" for name in self.view.tab_specs if self.view.shows_tab(name)}
        if width >= WIDE or len(actions) < 4 or self.tab == "activity":  # Otherwise the menu has it.
            actions["activity"] = "activity_view"
        if width < 76:
            has_space = self.tab != "room" and width >= 50
            actions = {self.tab: "menu"} if has_space else {}
        active = self.ink.accent + BOLD + Style(underline=True)
        counts: dict[str, object] = {name: spec.count(self.session) for name, spec in self.view.tab_specs.items()}
        counts["review"] = len([one for one in self.session.projects.summaries.values() if one.files])
        tabs = [
            (
                f"{name.title()} {counts.get(name) or ''}".strip(),
                (active if name == self.tab else self.ink.muted) + does(run),
            )
            for name, run in actions.items()
        ]
        return joined("  ", tabs)

    def _needs_you(self, width: int) -> Part:
        count = len(self.session.needs_you)
        click = does("needs_list")
        if count:
            return f" {'Needs you' if width >= 50 else '!'} {count} ", self.ink.human + BOLD + REVERSE + click
        if width < WIDE:
            return None
        return ("Needs you 0", self.ink.muted + click)

    def _menu(self) -> Part:
        return "..." if self.view.ascii_only else " … ", self.ink.accent + BOLD + does("menu")


class UnreadBar(Pane):
    """The line that says how much is unread above."""

    def draw(self, width: int, height: int) -> list[Strip]:
        ink = self.ink
        count = self.session.reading.count
        amount = "999+ new messages" if count > 999 else plural(count, "new message")
        words = {"first_unread": "first of them", "digest": "digest", "read_all": "mark read"}
        if width < 70:
            words = {"first_unread": "first", "digest": "digest"}
        offers = [
            line((self.view.keymap.shown(name), ink.accent + BOLD + does(name)), (f" {label}", ink.muted + does(name)))
            for name, label in words.items()
        ]
        return [
            cut(joined("  ", [(f" {amount} ", ink.accent + BOLD + REVERSE + does("first_unread")), *offers]), width)
        ]


class Reactions(Pane):
    """The reactions of the selected message, and who gave them."""

    def __init__(self, view: View) -> None:
        super().__init__(view, id="reactions")
        self.message: Message | None = None
        self.has_keys = False
        """They work only in the transcript. Elsewhere a click does."""
        self._hovered: tuple[int, Reaction] | None = None

    def hover(self, target: tuple[int, Reaction] | None) -> None:
        if target != self._hovered:
            self._hovered = target
            self.show()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self.hover(event.style.meta.get("reaction"))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.post_message(TextPressed())

    def on_leave(self) -> None:
        self.hover(None)
        self.post_message(NeedsRepaint())

    def draw(self, width: int, height: int) -> list[Strip]:
        message = self.message
        if message is None:
            return [line((" Reactions", self.ink.muted))]
        given = [name for name in REACTIONS if name not in SAID_IN_WORDS]
        shown = [name for name in SAID_IN_WORDS if width >= 76 or name in message.reactions]
        chips = joined(" ", [self._chip(message, name, compact=width < 60) for name in (*given, *shown)])
        left = line((" ›", self.ink.accent + BOLD), " ", chips)
        who = self._who(message)
        space = width - left.cell_length - 4
        return [spread(left, cut(who, space), width - 1) if space >= min(who.cell_length, 8) else left]

    def _chip(self, message: Message, name: Reaction, *, compact: bool) -> Strip:
        ink = self.ink
        givers = message.reacted.get(name, [])
        # 0 stands for the selected message. A style for each seq would be sent and cached anew with every message.
        live = does(name) + Style.from_meta({"reaction": (0, name)})
        count = f" ×{len(givers)}" if givers else ""
        if name in SAID_IN_WORDS:
            return line((f"{'' if compact else ' '}{name}{count}", ink.muted + live))
        style = (ink.accent + REVERSE if self.session.open_room.you in givers else ink.surface) + live
        if not self.has_keys:
            return line((f" {name}{count} ", style if givers else ink.muted + live))
        key = (f"[{self.view.keymap.shown(name)}]", style + ink.accent + BOLD)
        return line(key, (f"{name}{count}" if compact else f" {name}{count} ", style))

    def _who(self, selected: Message) -> Strip:
        live = self.session.open_room
        message = (live.find(self._hovered[0]) if self._hovered else None) or selected

        def named(member_id: str) -> str:
            member = live.room.member(member_id)
            if member and member.kind == "agent":
                return f"{member_id} ({member.label})"
            return member_id

        names = [name for name in message.reacted if not self._hovered or name == self._hovered[1]]
        text = " · ".join(f"{name}: {', '.join(map(named, message.reacted[name][:20]))}" for name in names)
        return line((text, self.ink.muted))


class _Notice(NamedTuple):
    """A message in the line of hints, and since when it has stood there."""

    text: str
    is_error: bool
    since: float


class Hints(Pane):
    """The keys that matter now, unless there is something to say or a word to complete."""

    def __init__(self, view: View) -> None:
        super().__init__(view, id="hints")
        self.actions: list[Action] = []
        self.completions: list[str] = []
        self._notice: _Notice | None = None
        self._key_pressed_at = 0.0

    def say(self, text: str, *, error: bool = False) -> None:
        """Good news does not push away an error that has hardly been seen."""
        last = self._notice
        is_unseen = last and self._key_pressed_at < last.since > time.monotonic() - _NOTICE_SECONDS / 2
        if last and last.is_error and is_unseen and not error:
            return
        self._notice = _Notice(one_line(text, 600), error, time.monotonic())
        self.show()

    def clear(self) -> None:
        self._notice = None

    def key_pressed(self) -> None:
        """A notice that comes in the middle of typing must still be seen."""
        self._key_pressed_at = time.monotonic()
        if self._notice and time.monotonic() - self._notice.since > 1.5:
            self.clear()

    def settle(self, width: int, height: int) -> None:
        notice = self._notice
        if notice and not notice.is_error and time.monotonic() - notice.since > _NOTICE_SECONDS:
            self.clear()
        needed = len(self._notice_lines(width)) or 1
        if needed != height:
            self.styles.height = needed

    def draw(self, width: int, height: int) -> list[Strip]:
        return self._notice_lines(width) or [line(" ", self._completions(width - 2) or self._keys(width - 2))]

    def _notice_lines(self, width: int) -> list[Strip]:
        if self._notice is None:
            return []
        style = self.ink.error if self._notice.is_error else self.ink.success
        return wrapped(width - 1, (self._notice.text, style), indent=1)[:5]

    def _completions(self, width: int) -> Strip | None:
        ink = self.ink
        options = self.completions
        if not options:
            return None
        if options[0].startswith("/"):
            action = self.view.keymap.commands.get(options[0][1:])
        else:
            action = None
        if action and len(options) == 1:
            rest = f"{action.usage}  {action.title}"
        else:
            rest = " ".join(options[1:])
        return cut(line(("tab ", ink.accent + BOLD), options[0], (f" {rest}", ink.muted)), width)

    def _keys(self, width: int) -> Strip:
        keymap = self.view.keymap
        ink = self.ink
        hints = [
            line((keymap.shown(one.id), ink.accent + BOLD + does(one.id)), (f" {one.hint}", ink.muted + does(one.id)))
            for one in self.actions
        ]
        # The menu, help and quit come last and always stay. The ones before them give way.
        while len(hints) > 3 and joined("  ", hints).cell_length > width:
            del hints[-4]
        return joined("  ", hints)
