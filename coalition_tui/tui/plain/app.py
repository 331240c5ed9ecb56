"""Plain mode. It runs the same actions as the full app, and prints what that would show."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from coalition_tui.connection.host import HostClient
from coalition_tui.connection.room import RoomClient
from coalition_tui.inspecting.results import result_of
from coalition_tui.protocol import clock
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.activity import CALL_EVENTS
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import check_text, clean, one_line
from coalition_tui.protocol.views import Message
from coalition_tui.protocol.work import Setup, Teammate, Work
from coalition_tui.room.addressing import steering_to, steering_warning
from coalition_tui.room.lines import call_line, message_line, who
from coalition_tui.room.receipts import DELIVERED, HEARD, QUEUED, WAITING, Stages, receipt_line, receipts
from coalition_tui.room.work_words import setup_words, state_words, step_words, token_words
from coalition_tui.tasks import until_one_ends
from coalition_tui.tui import commands
from coalition_tui.tui.action import Actions
from coalition_tui.tui.actions import shared_actions
from coalition_tui.tui.bugs import BugLog
from coalition_tui.tui.context import Context
from coalition_tui.tui.keymap import Keymap
from coalition_tui.tui.plain.console import WIDTH, Console, say
from coalition_tui.tui.questions import Choice, Picker, Question
from coalition_tui.tui.session.named_files import meant_by
from coalition_tui.tui.session.outbox import Pending
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.style.themes import load_theme
from coalition_tui.tui.view import View, features_of
from coalition_tui.tui.work_text import agent_rows
from coalition_tui.tui.work_text.review_lines import summary_parts

if TYPE_CHECKING:
    from coalition_tui.review.reading.review_state import Scope

T = TypeVar("T")

_FIRST_LINES = 20
_DIFF_LINES = 1000
_FLUSH_SECONDS = 5

action = Actions()


@dataclass(frozen=True, kw_only=True)
class PlainContext(Context):
    """The context of an action in plain mode."""

    plain: "PlainApp"


@action(slash="anyway")
def anyway(ctx: PlainContext) -> None:
    """Send the message that was held back."""
    ctx.plain.send_held_back()


@action(slash="earlier")
async def earlier(ctx: PlainContext) -> None:
    """Print the messages before those shown."""
    await ctx.plain.print_earlier()


class PlainApp:
    """The app as lines of text."""

    def __init__(self, session: Session) -> None:
        self._session = session
        session.forget_the_focus()
        keymap = Keymap([*shared_actions(features_of(session)), *action], {}, session.home.config)
        ink = load_theme(session.home, "terminal").ink
        self._view = View(session, keymap, ink, BugLog(session.home), is_plain=True)
        self._console = Console()
        self._state = "live"
        self._oldest: int | None = None
        self._held_back: Pending | None = None
        self._receipt: tuple[int, dict[str, list[str]]] | None = None
        """The person's last steering, and how far it was last said to have come."""
        self._milestones_told: list[list[str] | None] = []
        self._has_quit = False
        self._clashes_told: set[str] = set()
        self._outcomes_told: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._marking: asyncio.Future[Any] | None = None

    async def run(self) -> None:
        await until_one_ends(self._session.run(self), self._read_input())

    async def _read_input(self) -> None:
        self._console.start()
        await _until(lambda: self._session.state != "connecting", 60)
        while (line := await self._console.read()) is not None:
            await self._showing_failure(self._submit(line))
        await _until(lambda: not self._session.outputs.running or self._has_quit, 24 * 3600)
        await _until(lambda: not self._session.outbox.waiting(), _FLUSH_SECONDS)
        if waiting := self._session.outbox.waiting():
            say(f"{len(waiting)} not sent yet. They wait in the outbox for the next start.")

    async def _showing_failure(self, work: Coroutine[Any, Any, object]) -> None:
        try:
            await work
        except CoalitionError as error:
            self.trouble(error)
        except Exception as error:
            say(f"Error: that failed because of {self._view.bugs.note(error)}")

    async def _submit(self, line: str) -> None:
        command, text = self._view.keymap.parse(line, self._session.team_here)
        if command:
            # A command means the room as it is after the lines before it.
            await _until(lambda: not self._session.outbox.pending or self._session.state != "live", _FLUSH_SECONDS)
            await commands.run(self._context(), self._view.keymap.commands[command], text)
        elif text.strip():
            self.steer(check_text(text), None)

    def _context(self) -> PlainContext:
        live = self._session.live
        if live and live.messages:
            newest = live.messages[-1]
        else:
            newest = None
        scopes = ("app", *self._view.tab_specs)
        return PlainContext(self._view, self, self._session.room_id, live, newest, scopes=scopes, plain=self)

    def send_held_back(self) -> None:
        if message := self._held_back:
            self._held_back = None
            self._session.outbox.add(message.room, message.text, message.reply_to, anyway=message.anyway)

    async def print_earlier(self) -> None:
        room = RoomClient(self._session.link, self._session.room_id)
        messages = (await room.messages(before=self._oldest or 0, limit=_FIRST_LINES)).messages
        say("\n".join(map(message_line, messages)) or "No messages.")
        if messages:
            self._oldest = messages[0].seq

    # What actions may ask of it

    def say(self, text: str, *, error: bool = False) -> None:
        say(f"Error: {one_line(text)}" if error else one_line(text))

    async def ask(self, question: Question[T]) -> T | None:
        return await self._console.ask(question)

    async def copy(self, text: str) -> None:
        say(clean(text))

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(self._showing_failure(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def enter_room(self, room: str) -> None:
        self._session.switch(room)
        await self._session.opened()

    async def open_tab(self, name: str) -> None:
        if name not in self._view.tab_specs:
            self.show_pane("calls")
            return
        tab = self._view.tab(name)
        await tab.refresh()
        entries = tab.entries()
        rows = [*tab.heading(WIDTH, 0), *(row for entry in entries for row in entry.lines(WIDTH))]
        say("\n".join(" ".join(row.text.split()) for row in rows if row.text.strip()))
        ctx = self._context()
        choices = [Choice(entry, entry.text.text.strip()) for entry in entries if entry.subject or entry.key == "next"]
        enter = self._view.keymap.action_for("enter", [name], ctx)
        if enter and choices and (chosen := await self.ask(Picker("Open", choices))):
            await commands.run(replace(ctx, subject=chosen.subject), enter)

    async def show_agent(self, mate: Teammate | None) -> None:
        if mate is None:
            lines = [f"{one.id} in {one.room}: {_in_words(one.work, one.setup)}" for one in self._session.personal.team]
            say("\n".join([*lines, "/agents ID shows one's work."]) if lines else "You have no agent yet. See /start.")
            return
        ink = self._view.ink
        room = RoomClient(self._session.link, mate.room)
        entries = await room.work_of(mate.id, limit=_FIRST_LINES)
        said = (await room.messages(author=mate.id, with_orders=True, limit=_FIRST_LINES // 2)).messages
        turns = agent_rows.turns(entries, [message for message in said if message.is_steering], WIDTH, ink)
        files = agent_rows.files(await room.work_of(mate.id, "edits"), "", WIDTH, ink)
        about = ", ".join(fact.text for fact in agent_rows.facts_about(mate, ink))
        lines = [f"{mate.id}: {about}"]
        lines += [row.text for row in agent_rows.plan_rows(mate, WIDTH, 100, ink)]
        lines += [row.strip.text.replace("─", "") for row in turns]
        if files:
            lines += ["Changed files:", *(row.strip.text for row in files)]
        say("\n".join(" ".join(one.split()) for one in lines))

    async def show_changes(self, mate: Teammate | None, scope: "Scope") -> None:
        from coalition_tui.review import operations, words

        assert mate is not None
        workbench = self._session.workbench
        state = await workbench.call(operations.review, mate.id, mate.room, scope, is_a_look=True)
        say("\n".join([*words.as_lines(state.changes), *words.standing_lines(state.summary)]))
        lines = clean(await workbench.call(operations.patch, mate.id, mate.room, scope)).split("\n")[:-1]
        if len(lines) > _DIFF_LINES:
            rest = f"{len(lines) - _DIFF_LINES:,} more lines. For all: coalition changes {mate.id} --patch"
            lines = [*lines[:_DIFF_LINES], rest]
        lines += [line for placed in state.comments for line in words.comment_lines(placed)]
        lines += [clean(f"{finding.reviewer}'s findings: {finding.text}") for finding in state.findings]
        if lines:
            say("\n".join(lines))

    def shows_tab(self, name: str) -> bool:
        return True  # Commands run one after the other, so nobody has left it.

    def show_pane(self, name: Literal["members", "calls"]) -> None:
        live = self._session.open_room
        if name == "calls":
            lines = [
                call_line(call.at, call) for call in (*live.room.running, *list(live.calls)[:10]) if not call.routine
            ]
            say("\n".join(lines) or "No calls yet.")
            return
        for member in live.room.members:
            states = {"connected": member.id in live.connected, "muted": member.muted}
            held = [f"holds {claim.name}" for claim in live.room.live_claims(clock.now()) if claim.holder == member.id]
            if member.id in live.work:
                work = _in_words(
                    live.work[member.id], self._session.setup_of(member.id), is_yours=member.owner == live.you
                )
            else:
                work = ""
            summary = self._session.projects.summaries.get((live.room.id, member.id))
            review = [part.text for part in summary_parts(summary, self._view.ink)]
            notes = [state for state, holds in states.items() if holds] + [work, *review, member.status, *held]
            say(one_line(", ".join([who(member), *filter(None, notes), *self._view.notes_on(member)])))

    async def show_own_call(self, call: str) -> None:
        whole = await HostClient(self._session.link).captured(self._session.open_room.you, call)
        say(clean(result_of(whole)))

    async def show_message(self, seq: int) -> None:
        room = RoomClient(self._session.link, self._session.room_id)
        for message in (await room.messages(before=seq + 1, limit=1)).messages:
            say(message_line(message))

    def steer(self, text: str, reply_to: int | None) -> None:
        session = self._session
        if live := session.live:
            to = steering_to(live.room, text, live.find(reply_to) if reply_to else None)
            warning = steering_warning(live.room, text, to)
            if to == []:
                self._held_back = Pending(number=0, room=live.room.id, text=text, key="", at="", reply_to=reply_to)
                say(f"Not sent: {warning} /anyway sends it all the same.")
                return
            if warning:
                say(warning)
        if remark := session.named_files.remark_on(text, meant_by(text, session.team_here)):
            say(f"Files: {remark}")
        session.outbox.add(session.room_id, text, reply_to)

    def begin_reply(self, message: Message) -> None:
        say(f"To reply, type: /reply {message.seq} TEXT")

    def begin_edit(self, message: Message) -> None:
        say(f"To replace its text, type: /edit {message.seq} TEXT")

    def quit(self) -> None:
        self._has_quit = True
        self._console.end_input()

    # The session's news

    def closed(self) -> None:
        self._oldest = None
        self._receipt = None

    def opened(self) -> None:
        live = self._session.open_room
        topic = f" Topic: {one_line(live.room.topic)}" if live.room.topic else ""
        say(f"Room {one_line(live.room.name)}. Type to steer; /help lists the commands.{topic}")
        shown = live.messages[-_FIRST_LINES:]
        self._oldest = shown[0].seq if shown else None
        for message in shown:
            if message.seq == live.first_unread:
                say("New from here:")
            say(message_line(message))
        if shown and live.first_unread and live.first_unread < shown[0].seq:
            say("There are more new messages before these. /digest sums them up.")
        self._session.reading.was_witnessed(message.seq for message in shown)
        self._mark_read()

    def changed(self, events: list[Event]) -> None:
        session = self._session
        if session.state not in (self._state, "connecting"):
            self._state = session.state
            say(f"Connection: {session.state}.")
        for event in events:
            if event.type not in CALL_EVENTS and (line := session.line_for(event)):
                say(line)
            if event.type == p.Posted.TYPE and event.author.id == session.open_room.you:
                self._receipt = (event.seq, {})
        session.reading.was_witnessed(event.seq for event in events if event.type == p.Posted.TYPE)
        self._follow_receipt()
        self._tell_outcomes()
        self._tell_clashes()
        self._mark_read()

    def _tell_outcomes(self) -> None:
        live = self._session.live
        for message in live.messages[-_FIRST_LINES:] if live else ():
            for entry in self._session.work.outcomes_under(message):
                if entry.id not in self._outcomes_told:
                    self._outcomes_told.add(entry.id)
                    say(one_line(f"{entry.agent}'s turn, at #{message.seq}: {entry.text}"))

    def _tell_clashes(self) -> None:
        summaries = [one for one in self._session.projects.summaries.values() if one.room == self._session.room_id]
        clashes = {f"{one.agent} clashes with {clash.other}." for one in summaries for clash in one.clashes}
        for clash in sorted(clashes - self._clashes_told):
            say(one_line(clash))
        self._clashes_told = clashes

    def printed(self, text: str) -> None:
        if text:
            say(text)

    def _follow_receipt(self) -> None:
        live = self._session.live
        if live is None or self._receipt is None:
            return
        seq, told = self._receipt
        message = live.find(seq)
        stages = receipts(live.room, live.delivered, live.work, message) if message else {}
        self._receipt = (seq, stages)
        is_first = bool(stages) and not told
        if is_first or (WAITING not in stages and _milestones(stages) != self._milestones_told):
            self._milestones_told = _milestones(stages)
            say(f"#{seq} {receipt_line(stages)}")

    def _mark_read(self) -> None:
        live = self._session.live
        is_idle = self._marking is None or self._marking.done()
        reading = self._session.reading
        if live and live.messages and is_idle and (live.messages[-1].seq > live.read or reading.has_seen_more):
            self._marking = asyncio.gather(reading.tell_the_host(live.messages[-1].seq), return_exceptions=True)

    def refused(self, message: Pending, error: CoalitionError) -> None:
        self._held_back = message.replace(anyway=True) if error.code == "stopped" else None
        anyway = " /anyway sends it all the same." if self._held_back else ""
        say(f"Not sent: {one_line(error.message)}{anyway} Your message was: {clean(message.text)}")

    def called(self, entries: list[NeedsYou]) -> None:
        may_ring = self._session.settings.notify != "off" and sys.stdout.isatty()
        if may_ring:
            bell = "\a"
        else:
            bell = ""
        for entry in entries:
            how = "\nType /answer to see all of it and answer." if entry.kind == "request" else ""
            say(f"{bell}Needs you in {entry.room}: {one_line(entry.text)}{how}")

    def trouble(self, error: CoalitionError) -> None:
        self.say(error.message, error=True)


def _milestones(stages: Stages) -> list[list[str] | None]:
    return [stages.get(stage) for stage in (DELIVERED, HEARD, QUEUED)]


def _in_words(work: Work, setup: Setup | None, *, is_yours: bool = True) -> str:
    words = [state_words(work, clock.now(), is_yours=is_yours), step_words(work), token_words(work.all_tokens)]
    return ", ".join(filter(None, [*words, *setup_words(setup)]))


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    for _ in range(int(seconds / 0.02)):
        if condition():
            return
        await asyncio.sleep(0.02)
