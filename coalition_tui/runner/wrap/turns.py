"""A wrapped program's turns: what each is handed, whose work it is, and what of its answer the room gets."""

import asyncio
from dataclasses import dataclass, field

from coalition_tui.protocol.views import Message
from coalition_tui.room import prompts
from coalition_tui.runner.attendance import Attendance, PrivateWord
from coalition_tui.runner.wrap.errands import Errands
from coalition_tui.runner.wrap.parcel import Parcel


@dataclass
class WrappedTurn:
    """From a prompt to an answer. Where a hook makes the program go on, another one begins."""

    is_typed: bool
    """It holds words that the operator typed at the terminal."""
    orders: list[Message] = field(default_factory=list)
    private_words: list[PrivateWord] = field(default_factory=list)


class Turns:
    def __init__(self, attendance: Attendance, errands: Errands) -> None:
        self.current: WrappedTurn | None = None
        self._attendance = attendance
        self._progress = attendance.progress
        self._errands = errands
        self._parcel: Parcel | None = None
        self._private_words: list[PrivateWord] = []
        self._paused_orders: list[Message] = []

    def begin(self, *, is_typed: bool) -> WrappedTurn:
        self.current = WrappedTurn(is_typed)
        self._progress.begin_turn()
        self._progress.change(mid_turn="anyone" if self._attendance.policy.anyone_steers else "operator")
        return self.current

    def tell(self, text: str) -> asyncio.Future[str]:
        self._private_words.append(PrivateWord(text, asyncio.get_running_loop().create_future()))
        return self._private_words[-1].answer

    # Handing over

    @property
    def _is_held(self) -> bool:
        return self._attendance.line.directions.hold is not None

    @property
    def has_work(self) -> bool:
        """Whether anything waits that is worth a turn."""
        from_the_room = self._parcel or self._paused_orders or self._attendance.inbox.orders
        return bool(self._private_words or (from_the_room and not self._is_held))

    def at_the_start(self, most_bytes: int) -> str:
        """All that is new to it. A private word has a turn to itself, so that none of its answer is posted."""
        turn = self.current
        assert turn is not None
        if self._parcel is None and self._private_words and not turn.orders:
            text = prompts.in_private([word.text for word in self._private_words])
            self._parcel = Parcel(text, private_words=self._private_words)
            self._private_words = []
        elif self._parcel is None and not (self._is_held or turn.private_words):
            self._parcel = self._news_of_the_room(turn)
        return self._next_piece(turn, most_bytes, in_mid_turn=False)

    def _news_of_the_room(self, turn: WrappedTurn) -> Parcel | None:
        inbox = self._attendance.inbox
        unread = inbox.unread
        if not (unread or self._paused_orders):
            return None
        text = prompts.GO_ON if self._paused_orders else ""
        text += prompts.news(
            [one for one in unread if one not in inbox.orders], inbox.orders, self._attendance.operator
        )
        orders = [*self._paused_orders, *inbox.orders]
        self._paused_orders = []
        return Parcel(text + _how_to_answer(turn, orders), unread, orders)

    def in_mid_turn(self, most_bytes: int) -> str:
        turn = self.current
        if turn is None:
            return ""
        steering = list(filter(self._attendance.may_steer, self._attendance.inbox.orders))
        if self._parcel is None and steering and not (self._is_held or turn.private_words):
            self._parcel = Parcel(
                prompts.in_mid_turn(steering, self._attendance.operator) + _how_to_answer(turn, steering),
                steering,
                steering,
            )
        return self._next_piece(turn, most_bytes, in_mid_turn=True)

    def _next_piece(self, turn: WrappedTurn, most_bytes: int, *, in_mid_turn: bool) -> str:
        parcel = self._parcel
        if parcel is None:
            return ""
        piece = parcel.next_piece(most_bytes)
        if parcel.text:
            return piece
        self._parcel = None
        if parcel.private_words:
            turn.private_words += parcel.private_words
            self._progress.is_private = True
            self._progress.change(mid_turn="nobody")
        for word in parcel.private_words:
            self._progress.note("told", word.text)
        self._attendance.handed_over(parcel.messages)
        self._progress.heard_in_mid_turn([order.worded for order in parcel.orders if in_mid_turn])
        if parcel.orders:
            turn.orders += parcel.orders
            self._errands.begin(turn.orders, parcel.orders)
        return piece

    # Ending

    def owes_the_room_an_answer(self, answer: str) -> bool:
        """Of an answer to what the operator typed, only a part that is marked as the room's is ever posted."""
        turn = self.current
        return bool(turn and turn.is_typed and turn.orders) and prompts.part_for_the_room(answer) is None

    def ask_for_that_answer(self) -> str:
        assert self.current is not None
        orders = self.current.orders
        self.begin(is_typed=False).orders = orders
        return Parcel(prompts.ANSWER_THE_ROOM).next_piece(len(prompts.ANSWER_THE_ROOM) * 2)

    def finish(self, answer: str) -> None:
        is_too_private = self.owes_the_room_an_answer(answer)
        turn = self._take(answer)
        if turn.private_words:
            self._progress.stream(answer)
        if turn.orders and not answer.strip():
            self._errands.fail(turn.orders, "its turn ended with no answer")
        elif turn.orders:
            for_the_room = prompts.part_for_the_room(answer) if turn.is_typed else None
            self._errands.finish(turn.orders, "" if is_too_private else for_the_room or answer)
        self._progress.end_turn("idle")

    def cut_off(self, note: str, *, goes_on_later: bool = False) -> None:
        turn = self._take(note)
        if turn.orders:
            self._progress.note("note", note)
            self._errands.finish(turn.orders, "")
        if goes_on_later:
            self._paused_orders = turn.orders
        self._progress.end_turn("idle")

    def fail(self, reason: str, words: str = "") -> None:
        told = f"It failed: {reason}.\n{words}".strip()
        turn = self._take(told)
        self._progress.note("failure", told)
        if turn.orders:
            self._errands.fail(turn.orders, reason, words)
        self._progress.end_turn("failed")

    def drop_paused_orders(self) -> None:
        self._paused_orders = []

    def _take(self, private_answer: str) -> WrappedTurn:
        turn = self.current
        assert turn is not None
        self.current = None
        for word in turn.private_words:
            if not word.answer.done():
                word.answer.set_result(private_answer)
        return turn


def _how_to_answer(turn: WrappedTurn, orders: list[Message]) -> str:
    if not orders:
        return ""
    return prompts.ANSWER_BOTH if turn.is_typed else prompts.ANSWER_IS_POSTED
