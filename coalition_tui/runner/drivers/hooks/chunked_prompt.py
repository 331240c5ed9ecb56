"""Text on its way to a wrapped program. What one hook cannot carry goes with the next."""

import secrets
from dataclasses import dataclass

from coalition_tui.runner.room.briefings import Briefing
from coalition_tui.runner.turns.state import Orders

MARK = f"[Coalition {secrets.token_hex(4)}]"
"""The prefix that marks a prompt as Coalition's, and not the user's."""
_TO_BE_CONTINUED = "\n\n(This is cut here, and the rest follows. Do not act on the cut line until you have it whole.)"
_CONTINUED = "(This goes on where the last was cut.)\n"


@dataclass
class ChunkedPrompt:
    """What is left to hand over of a prompt or a steer."""

    text: str
    orders: Orders = ()
    briefing: Briefing | None = None
    """What a prompt was made from."""
    is_steering: bool = False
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
