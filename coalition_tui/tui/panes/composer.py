"""The composer: its draft, what it is replying to or editing, earlier input and completion."""

import re
from collections.abc import Callable

from textual.content import Content
from textual.widgets import TextArea

from coalition_tui.client.session import Session
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message

_UNFINISHED = re.compile(r"(?:^/|(?<![\w@])@)[\w-]*$")


class Composer(TextArea):
    SCOPES = ("composer",)

    def __init__(self, session: Session, commands: Callable[[], list[str]]) -> None:
        super().__init__(id="composer", classes="boxed", highlight_cursor_line=False, max_checkpoints=20)
        self.cursor_blink = False  # Blinking would write to the terminal all day.
        self.match_cursor_bracket = False
        self.replying_to: Message | None = None
        self.editing: Message | None = None
        self._session = session
        self._commands = commands
        self._room = ""
        self._saved = ""
        self._recalled: int | None = None
        self._cycle: list[str] = []

    def open_draft(self) -> None:
        """Show the draft of the session's room, after saving that of the room before."""
        if self._room != self._session.room_id:
            self.save_draft()
            self._room, self.replying_to, self.editing = self._session.room_id, None, None
            self._saved = self._session.kept.draft(self._room)
            self.set_text(self._saved)

    def save_draft(self) -> None:
        if self._room and self.editing is None and self.text != self._saved:
            self._saved = self.text
            self._session.kept.save_draft(self._room, self._saved)

    def on_text_area_changed(self) -> None:
        self.call_after_refresh(self.save_draft)

    def set_text(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)

    def type(self, text: str) -> None:
        self._recalled = None
        self.move_cursor(self.replace(text, *self.selection, maintain_selection_offset=False).end_location)

    def clear_sent(self) -> None:
        self.replying_to = self._recalled = None
        self.set_text("")
        self.save_draft()

    def give_back(self, room: str, text: str) -> None:
        """Put words that could not be sent in front of whatever has been typed since."""
        self.save_draft()
        joined = "\n".join(filter(None, [text, self._session.kept.draft(room)]))
        self._session.kept.save_draft(room, joined)
        if room == self._room:
            self._saved = joined
            if self.editing is None:
                self.set_text(joined)

    def begin_edit(self, message: Message) -> None:
        self.save_draft()
        self.editing, self.replying_to = message, None
        self.set_text(message.text)

    def cancel(self) -> bool:
        """Leave a reply or an edit. False if there was none."""
        was_busy = bool(self.editing or self.replying_to)
        if self.editing:
            self.set_text(self._saved)
        self.editing = self.replying_to = None
        return was_busy

    def recall(self, step: int) -> bool:
        """Walk through earlier input. False if the key should move the cursor, as it does once text is typed."""
        history, at = self._session.kept.history(), self._recalled
        untouched = at is not None and at < len(history) and self.text == history[at]
        at_edge = self.cursor_at_first_line if step < 0 else self.cursor_at_last_line
        if self.editing or not (at_edge and (untouched or not self.text)):
            return False
        at = max(0, (at if at is not None and untouched else len(history)) + step)
        self._recalled = at if at < len(history) else None
        self.set_text(history[at] if at < len(history) else "")
        return True

    def _unfinished(self) -> str:
        row, column = self.cursor_location
        match = _UNFINISHED.search(self.document[row][:column][-80:])
        is_command = match and match[0].startswith("/")
        return match[0] if match and not (is_command and (row or column != len(match[0]))) else ""

    def completions(self) -> list[str]:
        word, live = self._unfinished().lower(), self._session.live
        if word in self._cycle:
            return self._cycle
        if word.startswith("/"):
            return sorted(name for command in self._commands() if (name := f"/{command}").startswith(word))
        if not (word and live):
            return []
        names = [f"@{member.id}" for member in live.room.members if member.id != live.you] + [f"@{EVERYONE}"]
        return [name for name in names if name.startswith(word)] or [name for name in names if word[1:] in name]

    def complete(self) -> bool:
        """Finish the word, or step to the next way to. False if there is nothing to finish."""
        word, options = self._unfinished(), self.completions()
        if not options:
            return bool(word)
        chosen = options[(options.index(word) + 1) % len(options)] if word in self._cycle else options[0]
        self._cycle = options if len(options) > 1 else []
        row, column = self.cursor_location
        self.move_cursor((row, column - len(word)), select=True)
        self.type(chosen if self._cycle else f"{chosen} ")
        return True

    def forget_cycle(self) -> None:
        self._cycle = []

    def show(self) -> None:
        me, live = self._session.me, self._session.live
        title = "Steer the room"
        if self.editing:
            title = "Edit your message · esc cancels"
        elif self.replying_to:
            title = f"Reply to {self.replying_to.author.id}: {one_line(self.replying_to.text, 40)} · esc cancels"
        elif live and live.room.archived:
            title = "Archived · /archive reopens it"
        elif me and me.role == "viewer":
            title = "You are a viewer, and can only watch"
        if title != getattr(self, "_title", None):
            self._title, self.border_title = title, Content(title)
