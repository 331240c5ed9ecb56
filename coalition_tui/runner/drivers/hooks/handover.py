"""Handing the machine's prompts and steers to a wrapped program, in the moments at which a hook can carry them."""

import sys

from coalition_tui.protocol import clock
from coalition_tui.room import prompts
from coalition_tui.runner.drivers.hooks.chunked_prompt import ChunkedPrompt
from coalition_tui.runner.room.briefings import Briefing
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.state import Orders


class Handover:
    """The text that is on its way to the program. It counts as delivered when its last piece has gone."""

    def __init__(self, session: RoomSession, how_to_read: str) -> None:
        self.pending: ChunkedPrompt | None = None
        self.has_standing_orders = False
        self.is_in_a_hook = False
        self._session = session
        self._how_to_read = how_to_read
        self._unfinished: ChunkedPrompt | None = None
        """One that a turn's end has cut short. The next turn goes on with it."""
        self._has_had_orders = False

    def standing_orders(self) -> str:
        session = self._session
        policy = prompts.operators_policy(
            session.connection.directions.operator, host_is_trusted=session.host_is_trusted
        )
        orders = prompts.standing_orders_when_wrapped(session.connection.agent, session.room, clock.now())
        return f"{policy}\n\n# The room's instructions\n{orders}"

    def ask_the_machine(self, *, by_prompt: bool) -> None:
        """Let it reach the program for a moment. What it has for it is `pending` afterwards."""
        if self.pending is None:
            self.is_in_a_hook = True
            self._session.turns.send(ev.Reachable(by_prompt, by_steering=not by_prompt))
            self._session.turns.send(ev.Reachable(by_prompt=False, by_steering=False))
            self.is_in_a_hook = False
        if self.pending is None and not by_prompt and (notices := self._session.witness.notices()):
            text = prompts.notices_section(notices.values())
            self.pending = ChunkedPrompt(text, briefing=Briefing(text, notices=list(notices)), is_steering=True)

    def take_prompt(self, prompt: fx.Prompt) -> None:
        briefing = self._session.briefings(self._how_to_read).for_a_hook(prompt, is_new=not self._has_had_orders)
        orders = (*prompt.paused_orders, *prompt.orders)
        text = self._framed(briefing.text, orders, joins_typed_words=prompt.joins_typed_words)
        unfinished = self._unfinished
        if unfinished and prompt.orders and unfinished.orders == prompt.orders:
            unfinished.is_steering = False
            self.pending = unfinished
        else:
            self.pending = ChunkedPrompt(text, prompt.orders, briefing)
        self._unfinished = None
        if not self.pending.text:
            self.next_piece()

    def take_steer(self, steer: fx.Steer) -> None:
        text = self._session.briefings(self._how_to_read).in_mid_turn(steer)
        text = self._framed(text, steer.orders, joins_typed_words=steer.joins_typed_words)
        self.pending = ChunkedPrompt(text, steer.orders, is_steering=True)

    def _framed(self, text: str, orders: Orders, *, joins_typed_words: bool) -> str:
        if orders and joins_typed_words:
            text += prompts.ANSWER_BOTH
        elif orders:
            text += prompts.ANSWER_IS_POSTED
        if orders and not self.has_standing_orders:
            text = self.standing_orders() + text
        return text

    def next_piece(self, most_bytes: int = sys.maxsize) -> str:
        """Empty if nothing is pending."""
        pending = self.pending
        if pending is None:
            return ""
        piece = pending.text and pending.next_piece(most_bytes)
        if not pending.text:
            self.pending = None
            self._has_had_orders = self._has_had_orders or bool(pending.orders)
            self.has_standing_orders = self.has_standing_orders or bool(pending.orders)
            if pending.briefing:
                self._session.note_briefed(pending.briefing)
            self._session.turns.send(ev.SteerTaken() if pending.is_steering else ev.PromptSent())
        return piece

    def end_turn(self) -> None:
        if self.pending and self.pending.is_opened:
            self._unfinished = self.pending
        self.pending = None
