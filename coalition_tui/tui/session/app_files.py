"""What the app keeps on disk for one person on one host: earlier input and where they were."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from coalition_tui.local.home import Home, read_if_there, write_atomically
from coalition_tui.protocol.masking import without_own_tokens

_HISTORY = 200
_DISMISSED = 500


class AppFiles:
    """A full disk must not stop someone from typing, so only `Outbox` insists that its writes succeed."""

    def __init__(self, home: Home, endpoint_name: str, token: str | None) -> None:
        whose = hashlib.sha256(f"{endpoint_name} {token or ''}".encode(errors="replace")).hexdigest()[:16]
        self.folder = home.app_state / whose

    def history(self) -> list[str]:
        return list(self.get("history", []))

    def add_to_history(self, text: str) -> None:
        text = without_own_tokens(text)
        if len(text) <= 4000:
            self.set("history", [*(line for line in self.history() if line != text), text][-_HISTORY:])

    def forget(self, text: str) -> None:
        """A deleted message must not come back by the arrow key."""
        history = self.history()
        # With a slash in front, it was typed so that it would not be a command.
        others = [line for line in history if line.strip() not in (text.strip(), f"/{text.strip()}")]
        if len(others) < len(history):
            self.set("history", others)

    def dismissed(self) -> list[str]:
        return list(self.get("dismissed", []))

    def dismiss(self, entry_id: str) -> None:
        self.set("dismissed", [*self.dismissed(), entry_id][-_DISMISSED:])

    def get(self, name: str, default: Any) -> Any:
        try:
            value = json.loads(read_if_there(self.folder / f"{name}.json") or "")
        except ValueError:
            return default
        if isinstance(value, type(default)):
            return value
        return default

    def set(self, name: str, value: object) -> None:
        with suppress(OSError):
            write_atomically(self.folder / f"{name}.json", json.dumps(value), durable=False)
