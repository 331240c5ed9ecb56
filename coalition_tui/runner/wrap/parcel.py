"""Text on its way to a wrapped program. What one hook cannot carry goes with the next."""

import secrets
from dataclasses import dataclass, field

from coalition_tui.protocol.views import Message
from coalition_tui.runner.attendance import PrivateWord

MARK = f"[Coalition {secrets.token_hex(4)}]"
"""By this a prompt of ours is told from one that was typed."""
_TO_BE_CONTINUED = "\n\n(This is cut here, and the rest follows. Do not act on the cut line until you have it whole.)"
_CONTINUED = "(This goes on where the last was cut.)\n"


@dataclass
class Parcel:
    text: str
    messages: list[Message] = field(default_factory=list)
    orders: list[Message] = field(default_factory=list)
    private_words: list[PrivateWord] = field(default_factory=list)
    is_opened: bool = False

    def next_piece(self, most_bytes: int) -> str:
        lead = f"{MARK}\n{_CONTINUED if self.is_opened else ''}"
        self.is_opened = True
        whole = self.text.encode(errors="replace")
        if len(lead) + len(whole) <= most_bytes:
            self.text = ""
            return lead + whole.decode()
        piece = whole[: most_bytes - len(lead) - len(_TO_BE_CONTINUED)].decode(errors="ignore")
        last_space = piece.rfind(" ", len(piece) // 2)
        if last_space > 0:
            piece = piece[: last_space + 1]
        self.text = self.text[len(piece) :]
        return lead + piece + _TO_BE_CONTINUED
