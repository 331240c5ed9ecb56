"""All that an action may use. It is made when the action begins, so the action keeps its room."""

from collections.abc import Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.views import Member, Message
from coalition_tui.protocol.work import Teammate
from coalition_tui.tui.questions import CONFIRM, Question, Reader
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.view import View

if TYPE_CHECKING:  # The app paints its first frame before the HTTP libraries are imported.
    from coalition_tui.connection.host import HostClient
    from coalition_tui.connection.live import LiveRoom
    from coalition_tui.connection.operator import Operator
    from coalition_tui.connection.room import RoomClient
    from coalition_tui.review.reading.review_state import Scope

T = TypeVar("T")


class Ui(Protocol):
    """What the full app and plain mode can both do."""

    def say(self, text: str, *, error: bool = False) -> None: ...

    async def ask(self, question: Question[T]) -> T | None:
        """None means that it was closed."""

    async def copy(self, text: str) -> None: ...

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """For work that outlasts its action."""

    async def enter_room(self, room: str) -> None: ...

    async def open_tab(self, name: str) -> None: ...

    async def show_agent(self, mate: Teammate | None) -> None:
        """Open the Agents tab."""

    async def show_changes(self, mate: Teammate | None, scope: "Scope") -> None:
        """Open the Review tab."""

    def shows_tab(self, name: str) -> bool: ...

    def show_pane(self, name: Literal["members", "calls"]) -> None: ...

    async def show_own_call(self, call: str) -> None:
        """Show the result of a call that the person has just made."""

    async def show_message(self, seq: int) -> None: ...

    def steer(self, text: str, reply_to: int | None) -> None:
        """Send words as if they were typed."""

    def begin_reply(self, message: Message) -> None: ...

    def begin_edit(self, message: Message) -> None: ...

    def quit(self) -> None: ...


@dataclass(frozen=True)
class Context:
    """What an action works with: the room, what is selected, and ways to ask and tell."""

    view: View
    ui: Ui
    room_id: str
    opened: "LiveRoom | None"
    """The room, once it has loaded."""
    marked: Message | None = None
    """The message that the person has chosen, or else the newest."""
    subject: object = None
    """What is under the cursor of the focused list."""
    scopes: tuple[str, ...] = ("app",)
    mate: Teammate | None = None
    """In the Agents and Review tabs, the agent that is selected."""

    @property
    def session(self) -> Session:
        return self.view.session

    @property
    def room(self) -> "RoomClient":
        from coalition_tui.connection.room import RoomClient

        return RoomClient(self.session.link, self.room_id)

    @property
    def host(self) -> "HostClient":
        from coalition_tui.connection.host import HostClient

        return HostClient(self.session.link)

    def operator(self) -> "Operator":
        return self.session.operator()

    @property
    def live(self) -> "LiveRoom":
        if self.opened is None:
            raise self.session.problem or CoalitionError("unreachable", "The room is not open yet.")
        return self.opened

    @property
    def me(self) -> Member | None:
        if self.opened:
            return self.opened.room.member(self.opened.you)
        return None

    @property
    def owns_room(self) -> bool:
        return self.me is not None and self.me.role == "owner"

    @property
    def message(self) -> Message:
        if self.marked is None:
            raise CoalitionError("not_found", "There is no message yet.")
        return self.marked

    async def confirm(self, question: str, consequence: str, verb: str) -> bool:
        return await self.ui.ask(Reader(question, consequence, {CONFIRM: verb})) is not None
