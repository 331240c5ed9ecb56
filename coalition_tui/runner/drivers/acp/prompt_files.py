"""Which files go with a prompt or a steer. Only the operator's own words attach any."""

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.runner.drivers.acp.session.prompt_blocks import block_of
from coalition_tui.runner.drivers.acp.session.session import Session
from coalition_tui.runner.drivers.attachments import Attachment, Attachments
from coalition_tui.runner.room.room_session import RoomSession
from coalition_tui.runner.turns.state import Orders, Words


class PromptFiles:
    """Turns the files that an operator names into blocks, and tells them what became of each."""

    def __init__(self, room: RoomSession, attachments: Attachments) -> None:
        self._room = room
        self._attachments = attachments

    def blocks_for(self, session: Session, orders: Orders, words: Words = ()) -> list[Json]:
        # Signed work has the operator's authority too, but its words are an agent's.
        texts = [order.message.text for order in orders if order.message.author.id == self._room.operator]
        members = [member.id for member in self._room.room.members]
        files = self._attachments.uploaded(upload for word in words for upload in word.files)
        for text in (*texts, *(word.text for word in words if not word.is_command)):
            found, missing = self._attachments.named_in(text, members)
            files += found
            for name in missing:
                self._note(f"{name} is not attached: there is no such file on its machine.")
        files = list({file.path: file for file in files}.values())
        for file in files[limits.ATTACHMENTS :]:
            self._note(f"{file.name} is not attached: a prompt takes {limits.ATTACHMENTS} files.")
        return [block for file in files[: limits.ATTACHMENTS] if (block := self._block_of(file, session))]

    def _block_of(self, file: Attachment, session: Session) -> Json | None:
        try:
            block = block_of(file, session)
        except CoalitionError as error:
            self._note(f"{file.name} is not attached: {error.message.rstrip('.')}.")
        except OSError as error:
            self._note(f"{file.name} is not attached: {error.strerror}.")
        else:
            self._note(f"Attached {file.name}.")
            return block
        return None

    def _note(self, text: str) -> None:
        self._room.state.note("note", text)
