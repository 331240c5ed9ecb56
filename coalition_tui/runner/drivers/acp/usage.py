"""An ACP agent's tokens, context and cost."""

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import ContextUse, Cost
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.acp.session.session import Session
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.room.agent_state import AgentState

_MOST = 10**12


class Usage:
    """Adds up what an agent tells. One tells each model request, another each turn, a third its session's total."""

    def __init__(self, state: AgentState, conversation: Conversation) -> None:
        self._state = state
        self._conversation = conversation
        self._spent = conversation.spent
        self._counts_requests = False
        self._counts_totals = False
        self._is_in_a_turn = False
        self.has_counted = False
        """In this turn."""
        self._at_least = 0
        """What this turn has cost if it never tells: the size of its context."""

    async def begin_session(self, session: Session) -> None:
        self._spent = self._spent.replace(tokens=max(self._spent.tokens, self._state.work.tokens))
        if not session.was_loaded:
            self._spent = self._spent.replace(told_tokens=0, told_cost=0, context=None)
        if session.dialect.total_restarts:
            self._spent = self._spent.replace(told_tokens=0)
        if total := await session.dialect.session_tokens(session.id, session.launch):
            self._count_total(total)
        self._show()

    def begin_turn(self) -> None:
        self._is_in_a_turn = True
        self.has_counted = False
        self._at_least = 0

    def take(self, update: object, session: Session) -> None:
        dialect = session.dialect
        if isinstance(update, schema.SessionUpdateTokenUsage):
            self._count_request(update.usage.total_tokens)
        elif isinstance(update, schema.UsageUpdate):
            self._take_usage(update, dialect)
        elif tokens := dialect.request_tokens_in(update):
            self._count_request(tokens)
            self._take_context(tokens, dialect.context_size(session.opened, self._state.options))
        else:
            return
        self._show()

    def _take_usage(self, update: schema.UsageUpdate, dialect: AcpDialect) -> None:
        self._take_context(update.used, update.size)
        if total := dialect.session_tokens_in(update):
            self._count_total(total)
        if update.cost and 0 <= update.cost.amount < _MOST:
            so_far = self._spent.cost.amount if self._spent.cost else 0
            amount = round(so_far + _growth(self._spent.told_cost, update.cost.amount), 9)
            cost = Cost(amount=amount, currency=one_line(update.cost.currency, limits.NAME))
            self._spent = self._spent.replace(cost=cost, told_cost=update.cost.amount)

    def _take_context(self, used: int, size: int) -> None:
        if 0 < size < _MOST and 0 <= used < _MOST:
            self._spent = self._spent.replace(context=ContextUse(used=used, size=size))
            self._at_least = max(self._at_least, used)

    async def count_prompt(self, session: Session, told: int) -> None:
        """`told` is the figure in the answer to a prompt."""
        if total := await session.dialect.session_tokens(session.id, session.launch):
            self._count_total(total)
        elif told and session.dialect.tells_session_total:
            self._count_total(told)
        elif told and not (self._counts_requests or self._counts_totals):
            self._add(told)
        self._show()

    def _count_request(self, tokens: int) -> None:
        self._counts_requests = True
        self._add(tokens)

    def _count_total(self, total: int) -> None:
        self._counts_totals = True
        if not self._counts_requests:
            self._add(int(_growth(self._spent.told_tokens, total)))
        self._spent = self._spent.replace(told_tokens=total)

    def _add(self, tokens: int) -> None:
        """What it tells outside a turn is of a conversation that it has loaded."""
        if self._is_in_a_turn and 0 < tokens < _MOST:
            self._spent = self._spent.replace(tokens=self._spent.tokens + tokens)
            self.has_counted = True

    @property
    def _guess(self) -> int:
        is_told_later = self._counts_requests or self._counts_totals
        if self.has_counted or is_told_later or not self._is_in_a_turn:
            return 0
        return self._at_least

    def end_turn(self, *, has_asked_its_model: bool) -> None:
        if has_asked_its_model:
            self._add(self._guess)
        self._is_in_a_turn = False
        self._show()
        self._conversation.keep_spent(self._spent)

    def _show(self) -> None:
        context = self._spent.context
        setup = self._state.setup
        since = ""
        if context and context.is_nearly_full:
            since = setup.nearly_full_since or clock.now()
        self._state.change(tokens=self._spent.tokens + self._guess)
        if (context, self._spent.cost) != (setup.context, setup.cost):
            self._state.describe(context=context, cost=self._spent.cost, nearly_full_since=since)


def _growth(earlier: float, now: float) -> float:
    """Of a total. One that has fallen has started over."""
    if now < earlier:
        return now
    return now - earlier
