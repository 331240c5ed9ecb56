"""A turn's answer, as it comes in."""

from coalition_tui.protocol import limits
from coalition_tui.runner.process.crash_record import CrashRecord
from coalition_tui.runner.room.agent_state import AgentState

_CUT = b"\n\n(The output was cut here, at the limit of 1 MiB.)"


class AnswerText:
    """What the agent has said in this turn. It streams to the operator, and is kept on disk if it is for the room."""

    def __init__(self, state: AgentState, record: CrashRecord) -> None:
        self._state = state
        self._record = record
        self._data = bytearray()
        self._is_public = False

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace").strip()

    @property
    def size(self) -> int:
        return len(self._data)

    def begin(self, *, is_public: bool) -> None:
        self.cut_back(0)
        self._is_public = is_public

    def add(self, text: str) -> None:
        space = limits.BODY_BYTES - self.size
        if space < 0:
            return
        self._state.stream(text)
        data = text.encode(errors="replace")
        if len(data) > space:
            data = data[:space] + _CUT
        self._data += data
        if self._is_public:
            self._record.add_output(data)

    def cut_back(self, size: int) -> None:
        del self._data[size:]
        self._record.cut_output(size)
