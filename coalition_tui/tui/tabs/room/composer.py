"""The composer: its draft, what it is replying to or editing, earlier input and completion."""

import re
from collections.abc import Mapping
from contextlib import suppress

from textual.content import Content

from coalition_tui.local.saved_text import typed_path
from coalition_tui.protocol.ids import EVERYONE
from coalition_tui.protocol.parsing.file_names import as_mention
from coalition_tui.protocol.text import one_line, some_of
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import BUSY, Teammate
from coalition_tui.room.addressing import known_mentions
from coalition_tui.tui.action import Action
from coalition_tui.tui.session.drafts import Draft, Edit
from coalition_tui.tui.session.named_files import meant_by
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.session.typed import shell_command_in
from coalition_tui.tui.terminal.text_box import TextBox

_READ_FOR_NAMES = 2000
_UNFINISHED_MENTION = re.compile(r'(?<![\w@])@(?:"[^"]*"?|[^\s@"]*)$')
_UNFINISHED_COMMAND = re.compile(r"(?:(?:/tell +@?|@)(?P<agent>[\w-]+):? +)?(?P<word>/[\w:$-]*)")


def _when_it_arrives(mates: list[Teammate], *, is_named: bool) -> list[str]:
    busy = [mate for mate in mates if mate.work.state in BUSY]
    if not busy:
        are_all_stopped = bool(mates) and all(mate.work.state == "stopped" for mate in mates)
        return ["stopped, so this waits"] if are_all_stopped and not is_named else []
    now = [mate.id for mate in busy if mate.work.mid_turn != "nobody"]
    if now:
        return [f"steers {some_of(now, 3) if is_named else 'its turn'} now", "/task queues instead"]
    if is_named:
        return [f"reaches {some_of([mate.id for mate in busy], 3)} after the turn"]
    return ["arrives after its turn"]


class Composer(TextBox):
    """The box in which a person writes."""

    SCOPES = ("composer",)

    def __init__(self, session: Session, commands: Mapping[str, Action]) -> None:
        super().__init__(id="composer", classes="boxed", highlight_cursor_line=False, max_checkpoints=20)
        self.cursor_blink = False  # Blinking would write to the terminal all day.
        self.match_cursor_bracket = False
        self.reply_to: int | None = None
        self.editing: Edit | None = None
        self._session = session
        self.commands = commands
        self._room = ""
        self._title = ""
        self._remark = ""
        self._saved = Draft()
        self._recalled: int | None = None
        self._cycle: list[str] = []

    def open_draft(self) -> None:
        """Show the draft of the session's room, after saving that of the room before."""
        if self._room != self._session.room_id:
            self.save_draft()
            self._room = self._session.room_id
            self._show_draft(self._session.drafts.open(self._room))

    def _show_draft(self, draft: Draft) -> None:
        self._saved = draft
        self.editing = draft.edit
        self.reply_to = None if draft.edit else draft.reply_to
        self.set_text(draft.edit.text if draft.edit else draft.text)

    def save_draft(self) -> None:
        draft = Draft.model_construct(text=self.text, reply_to=self.reply_to)
        if self.editing:
            draft = self._saved.replace(edit=self.editing.replace(text=self.text))
        if self._room and draft != self._saved:
            self._saved = draft
            self._session.drafts.save(self._room, draft)

    def begin_reply(self, seq: int) -> None:
        self.cancel()
        self.reply_to = seq
        self.save_draft()

    def on_text_area_changed(self) -> None:
        self.call_after_refresh(self.save_draft)
        self.call_after_refresh(self.show)

    def set_text(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)

    def type(self, text: str) -> None:
        self._recalled = None
        self.move_cursor(self.replace(text, *self.selection, maintain_selection_offset=False).end_location)

    def as_pasted(self, text: str) -> str:
        """The path of a dropped file becomes the word that attaches it."""
        is_for_a_command = self.text.startswith("/") and not self.text.startswith("/tell ")
        is_a_whole_path = text.lstrip(" '\"").startswith(("/", "~/")) and "\n" not in text.strip()
        takes_files = self._session.named_files.is_on and any(
            mate.setup and mate.setup.takes_files for mate in self._mates
        )
        if is_for_a_command or not (is_a_whole_path and takes_files):
            return text
        row, column = self.cursor_location
        begins_a_word = not self.document[row][:column][-1:].strip()
        with suppress(OSError, ValueError):
            if begins_a_word and (path := typed_path(text)).is_file():
                return f"{as_mention(str(path))} "
        return text

    def clear_sent(self) -> None:
        self.reply_to = None
        self._recalled = None
        self.set_text("")
        self.save_draft()

    def give_back(self, room: str, draft: Draft) -> None:
        """Put words that could not be sent in front of whatever has been typed since."""
        self.save_draft()
        joined = draft.before(self._session.drafts.open(room))
        self._session.drafts.save(room, joined)
        if room == self._room and self.editing:
            self._saved = joined
        elif room == self._room:
            self._show_draft(joined)

    def begin_edit(self, message: Message) -> None:
        self.save_draft()
        self.editing = Edit(message=message.seq, text=message.text)
        self.reply_to = None
        self.set_text(message.text)

    def cancel(self) -> bool:
        """Leave a reply or an edit. False if there was none."""
        if self.editing:
            self._show_draft(self._saved.replace(edit=None))
            self._session.drafts.save(self._room, self._saved)
            return True
        was_replying = self.reply_to is not None
        self.reply_to = None
        self.save_draft()
        return was_replying

    def recall(self, step: int) -> bool:
        """Walk through earlier input. False if the key should move the cursor, as it does once text is typed."""
        history = self._session.files.history()
        at = self._recalled
        untouched = at is not None and at < len(history) and self.text == history[at]
        at_edge = self.cursor_at_first_line if step < 0 else self.cursor_at_last_line
        if self.editing or not (at_edge and (untouched or not self.text)):
            return False
        at = max(0, (at if at is not None and untouched else len(history)) + step)
        self._recalled = at if at < len(history) else None
        self.set_text(history[at] if at < len(history) else "")
        return True

    def _command_being_typed(self) -> re.Match[str] | None:
        row, column = self.cursor_location
        if row:
            return None
        return _UNFINISHED_COMMAND.fullmatch(self.document[0][:column])

    def _unfinished(self) -> str:
        row, column = self.cursor_location
        if command := self._command_being_typed():
            return command["word"]
        if mention := _UNFINISHED_MENTION.search(self.document[row][:column][-300:]):
            return mention[0]
        return ""

    @property
    def _mates(self) -> list[Teammate]:
        return meant_by(self._session.addressed(self.text, self.reply_to), self._session.team_here)

    def completions(self) -> list[str]:
        word = self._unfinished()
        if word in self._cycle:
            return self._cycle
        if command := self._command_being_typed():
            return self._commands_for(word.lower(), command["agent"])
        if not word:
            return []
        members = self._members_for(word.lower())
        is_the_addressee = self.text.strip() == word
        if members and is_the_addressee:
            return members
        return members + self._session.named_files.completions(word, self._mates)

    def _commands_for(self, word: str, agent: str | None) -> list[str]:
        """The app's own come first, and then those of the agents."""
        setups = [mate.setup for mate in self._mates if mate.setup and agent in (None, mate.id)]
        of_agents = sorted(name for setup in setups for name in setup.commands)
        of_the_app = [] if agent else sorted(self.commands)
        return [f"/{name}" for name in dict.fromkeys([*of_the_app, *of_agents]) if f"/{name}".lower().startswith(word)]

    def _members_for(self, word: str) -> list[str]:
        live = self._session.live
        if live is None:
            return []
        others = [member for member in live.members_by_life() if member.id != live.you]
        running = [member.id for member in others if member.id in live.work and live.work[member.id].state != "stopped"]
        names = [f"@{name}" for name in dict.fromkeys([*running, *(member.id for member in others), EVERYONE])]
        return [name for name in names if name.startswith(word)] or [name for name in names if word[1:] in name]

    def complete(self) -> bool:
        """Finish the word, or step to the next way to. False if there is nothing to finish."""
        word = self._unfinished()
        options = self.completions()
        if not options:
            return bool(word)
        if word in self._cycle:
            chosen = options[(options.index(word) + 1) % len(options)]
        else:
            chosen = options[0]
        self._cycle = options if len(options) > 1 else []
        row, column = self.cursor_location
        self.move_cursor((row, column - len(word)), select=True)
        may_go_on = bool(self._cycle) or chosen.rstrip('"').endswith("/")
        self.type(chosen if may_go_on else f"{chosen} ")
        return True

    def forget_cycle(self) -> None:
        self._cycle = []

    def show(self) -> None:
        me = self._session.me
        live = self._session.live
        title = self._what_enter_does()
        if self.editing:
            title = "Edit your message · esc cancels"
        elif self.reply_to:
            parent = live.find(self.reply_to) if live else None
            if parent:
                about = f"{parent.author.id}: {one_line(parent.text, 40)}"
            else:
                about = "an earlier message"
            title = f"Reply to {about} · esc cancels"
        elif live and live.room.archived:
            title = "Archived · /archive reopens it"
        elif me and me.role == "viewer":
            title = "You are a viewer, and can only watch"
        if title != self._title:
            self._title = title
            self.border_title = Content(title)
        self.show_files()

    def _what_enter_does(self) -> str:
        text = self.text
        word, *rest = text.split(maxsplit=1) or [""]
        command = self.commands.get(word[1:]) if text.startswith("/") else None
        if shell_command_in(text) is not None:
            command = self.commands["sh"]
        if command and command.preview:
            return command.preview(self._session, "".join(rest))
        if command:
            return f"Run {word}"
        live = self._session.live
        named = known_mentions(live.room, self._session.addressed(text[:_READ_FOR_NAMES], None)) if live else []
        is_for_all = not named or EVERYONE in named
        whom = "Steer the room" if is_for_all else f"To {some_of(named, 3)}"
        mates = [mate for mate in self._session.team_here if is_for_all or mate.id in named]
        return " · ".join([whom, *_when_it_arrives(mates, is_named=is_for_all or len(named) > 1)])

    def show_files(self) -> None:
        text = self.text
        remark = ""
        if text:
            remark = self._session.named_files.remark_on(text, self._mates)
        if remark != self._remark:
            self._remark = remark
            self.border_subtitle = Content(remark)
