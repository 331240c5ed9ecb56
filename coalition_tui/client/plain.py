"""The app, line by line: for screen readers and dumb terminals. It never moves the cursor."""

import asyncio
import io
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from coalition_tui.client.lines import call_line, event_line, message_line, receipt_line, receipts, who
from coalition_tui.client.outbox import Pending
from coalition_tui.client.session import Session
from coalition_tui.client.typed import parse_typed
from coalition_tui.protocol import clock
from coalition_tui.protocol.commands import check_text
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.events import Event, EventType
from coalition_tui.protocol.ids import parse_id
from coalition_tui.protocol.personal import NeedsYou
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.protocol.views import REACTIONS, Message, MessagePage
from coalition_tui.room.addressing import steering_to, steering_warning
from coalition_tui.tasks import until_one_ends

_FIRST_LINES = 20
_FLUSH_SECONDS = 5


def _say(text: str) -> None:
    print(text, flush=True)


class PlainApp:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._state = "live"
        self._oldest: int | None = None
        self._stopped: Pending | None = None
        self._told: dict[int, dict[str, list[str]]] = {}
        """For the person's last steering, how far it was last said to have come."""
        self._marking: asyncio.Future[Any] | None = None
        self._commands: dict[str, Callable[[str], Awaitable[None]]] = {
            name.removeprefix("_do_"): getattr(self, name) for name in vars(type(self)) if name.startswith("_do_")
        }

    async def run(self) -> None:
        await until_one_ends(self._session.run(self), self._read_input())

    async def _read_input(self) -> None:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def pump() -> None:
            for line in io.FileIO(sys.stdin.fileno(), closefd=False):  # Unbuffered, so it holds no lock at exit.
                loop.call_soon_threadsafe(lines.put_nowait, line.decode(sys.stdin.encoding, "replace").rstrip("\r\n"))
            loop.call_soon_threadsafe(lines.put_nowait, None)

        threading.Thread(target=pump, daemon=True).start()
        await self._until(lambda: self._session.state != "connecting", 60)
        while (line := await lines.get()) is not None and line.strip() != "/quit":
            try:
                await self._submit(line)
            except CoalitionError as error:
                _say(f"Error: {one_line(error.message)}")
        await self._until(lambda: not self._session.outbox.waiting(), _FLUSH_SECONDS)
        if waiting := self._session.outbox.waiting():
            _say(f"{len(waiting)} not sent yet. They wait in the outbox for the next start.")

    @staticmethod
    async def _until(condition: Callable[[], bool], seconds: float) -> None:
        for _ in range(int(seconds / 0.02)):
            if not condition():
                await asyncio.sleep(0.02)

    async def _submit(self, line: str) -> None:
        command, text = parse_typed(line, self._commands)
        if command:
            await self._commands[command](text)
        elif text.strip():
            self._steer(check_text(text))

    def _steer(self, text: str) -> None:
        live, session = self._session.live, self._session
        to = steering_to(live.room, text, None) if live else None
        warning = steering_warning(live.room, text, to) if live else None
        if to == []:
            self._stopped = Pending(number=0, room=session.room_id, text=text, key="", at=clock.now())
            _say(f"Not sent: {warning} /anyway sends it all the same.")
            return
        if warning:
            _say(warning)
        session.outbox.add(session.room_id, text)

    def opened(self) -> None:
        live = self._session.open_room
        topic = f" Topic: {one_line(live.room.topic)}" if live.room.topic else ""
        _say(f"Room {one_line(live.room.name)}. Type to steer; /help lists the commands.{topic}")
        shown = live.messages[-_FIRST_LINES:]
        self._oldest, self._told = shown[0].seq if shown else None, {}
        for message in shown:
            _say(("New from here:\n" if message.seq == live.first_unread else "") + message_line(message))
        self._mark_read()

    def changed(self, events: list[Event]) -> None:
        session, live = self._session, self._session.live
        if session.state not in (self._state, "connecting"):
            self._state = session.state
            _say(f"Connection: {session.state}.")
        for event in events:
            if event.type != EventType.TOOL and (line := event_line(event)):
                _say(line)
            if live and event.type == EventType.MESSAGE and event.author.id == live.you:
                self._told = {event.seq: {}}
        for seq, told in self._told.items():
            if live and (message := live.find(seq)):
                stages = self._told[seq] = receipts(live.room, live.delivered, message)
                if stages.get("delivered to") != told.get("delivered to") or (stages and not told):
                    _say(f"#{seq} {receipt_line(stages)}")
        self._mark_read()

    def _mark_read(self) -> None:
        live = self._session.live
        idle = self._marking is None or self._marking.done()
        if live and live.messages and live.messages[-1].seq > live.read and idle:
            self._marking = asyncio.gather(live.mark_read(live.messages[-1].seq), return_exceptions=True)

    def refused(self, message: Pending, error: CoalitionError) -> None:
        self._stopped = message.but(anyway=True) if error.code == "stopped" else None
        anyway = " /anyway sends it all the same." if self._stopped else ""
        _say(f"Not sent: {one_line(error.message)}{anyway} Your message was: {clean(message.text)}")

    def called(self, entries: list[NeedsYou]) -> None:
        bell = "\a" if self._session.settings.notify != "off" and sys.stdout.isatty() else ""
        for entry in entries:
            _say(f"{bell}Needs you in {entry.room}: {one_line(entry.text)}")

    def trouble(self, error: CoalitionError) -> None:
        _say(f"Error: {one_line(error.message)}")

    def _target(self, text: str) -> tuple[int, str]:
        """The message numbered at the start of the text, or else the newest; and the rest of the text."""
        number, _, rest = text.partition(" ")
        if number.removeprefix("#").isdecimal():
            return int(number.removeprefix("#")), rest.strip()
        if messages := self._session.open_room.messages:
            return messages[-1].seq, text
        raise CoalitionError("not_found", "There is no message yet.")

    async def _do_help(self, _: str) -> None:
        """: this list. /quit leaves."""
        for name, command in self._commands.items():
            _say(f"/{name}{command.__doc__ if (command.__doc__ or '').startswith(':') else f' {command.__doc__}'}")

    async def _do_reply(self, text: str) -> None:
        """[NUMBER] TEXT: reply to that message, or to the newest."""
        seq, words = self._target(text)
        self._session.outbox.add(self._session.room_id, check_text(words), seq)

    async def _do_ack(self, text: str) -> None:
        """[NUMBER]: give or take back an ack."""
        await self._do_react(f"{text} ack".strip())

    async def _do_react(self, text: str) -> None:
        """[NUMBER] ack|like|love|fire|ok: give or take back a reaction."""
        seq, name = self._target(" ".join(sorted(text.split(), key=str.isalpha)))
        if name in ("agree", "decline"):
            raise CoalitionError("usage", f"A person's agreement is steering, and needs words. Use /reply {seq} TEXT")
        if name not in REACTIONS:
            raise CoalitionError(
                "usage", f"The reactions are ack, like, love, fire and ok.{did_you_mean(name, REACTIONS)}"
            )
        live = self._session.open_room
        given = (message := live.find(seq)) and live.you in message.reacted.get(name, [])
        await self._session.in_room("DELETE" if given else "PUT", f"/messages/{seq}/reactions/{name}")

    async def _do_anyway(self, _: str) -> None:
        """: send the message that was held back."""
        if message := self._stopped:
            self._stopped = None
            self._session.outbox.add(message.room, message.text, message.reply_to, anyway=message.anyway)

    async def _do_who(self, _: str) -> None:
        """: who is in the room."""
        live = self._session.open_room
        for member in live.room.members:
            held = [f"holds {c.name}" for c in live.room.live_claims(clock.now()) if c.holder == member.id]
            notes = ["connected" * (member.id in live.connected), "muted" * member.muted, member.status, *held]
            _say(one_line(", ".join([who(member), *filter(None, notes)])))

    async def _do_calls(self, _: str) -> None:
        """: the running calls and the last ten."""
        live = self._session.open_room
        lines = [call_line(call.at, call) for call in (*live.room.running, *list(live.calls)[:10])]
        _say("\n".join(lines) or "No calls yet.")

    async def _do_earlier(self, _: str) -> None:
        """: the messages before those shown."""
        messages = await self._page(before=self._oldest or 0, limit=_FIRST_LINES)
        self._oldest = messages[0].seq if messages else self._oldest

    async def _do_search(self, text: str) -> None:
        """WORDS: search the whole history."""
        await self._page(q=text, limit=_FIRST_LINES)

    async def _page(self, **query: object) -> list[Message]:
        messages = MessagePage(**await self._session.in_room("GET", "/messages", **query)).messages
        _say("\n".join(map(message_line, messages)) or "No messages.")
        return messages

    async def _do_needs(self, _: str) -> None:
        """: all that waits on you."""
        lines = [f"{entry.room}: {one_line(entry.text)}" for entry in self._session.needs_you]
        _say("\n".join(lines) or "Nothing waits on you.")

    async def _do_room(self, text: str) -> None:
        """[ID]: go to that room, or list them."""
        if text:
            await self._session.link.request("GET", f"/v1/rooms/{parse_id(text)}")
            self._session.switch(parse_id(text))
            await self._session.opened()
        for room in [] if text else self._session.personal.rooms:
            _say(f"{room.id}: {room.unread} unread, {room.mentions} mentions")

    async def _do_pause(self, _: str) -> None:
        """: stop the agents from posting."""
        await self._session.in_room("PATCH", "", {"settings": {"paused": True}})

    async def _do_resume(self, _: str) -> None:
        """: let them go on."""
        await self._session.in_room("PATCH", "", {"settings": {"paused": False}})

    async def _do_mute(self, text: str) -> None:
        """AGENT: stop one agent from posting."""
        await self._session.in_room("PATCH", f"/members/{parse_id(text.removeprefix('@'))}", {"muted": True})

    async def _do_unmute(self, text: str) -> None:
        """AGENT: let it go on."""
        await self._session.in_room("PATCH", f"/members/{parse_id(text.removeprefix('@'))}", {"muted": False})

    async def _do_retry(self, text: str) -> None:
        """AGENT: have your agent carry out the order of its last failed run again."""
        await self._session.in_room("POST", f"/members/{parse_id(text.removeprefix('@'))}/retry", {})

    async def _do_release(self, text: str) -> None:
        """CLAIM: release a claim."""
        await self._session.in_room("POST", "/claims", {"name": text, "release": True})

    async def _do_edit(self, text: str) -> None:
        """[NUMBER] TEXT: replace the text of your message."""
        seq, words = self._target(text)
        await self._session.in_room("PATCH", f"/messages/{seq}", {"text": check_text(words)})

    async def _do_delete(self, text: str) -> None:
        """NUMBER: erase your message for good."""
        if not text.removeprefix("#").isdecimal():
            raise CoalitionError("usage", "Give the message's number, as in /delete 12.")
        await self._session.in_room("DELETE", f"/messages/{self._target(text)[0]}", seconds=300)
