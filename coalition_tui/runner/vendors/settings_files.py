"""Reading and changing a coding agent's settings files. Each change keeps the rest of its file."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from coalition_tui.local.home import write_atomically
from coalition_tui.local.saved_text import SavedText, decode, read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError


def json_settings(path: Path, loads: Callable[[str], Any] = json.loads) -> dict[str, Any]:
    """Another program's settings. A file that is missing or cannot be read is empty here, and for it to report."""
    with suppress(CoalitionError, ValueError):
        settings = loads(decode(read_bounded(path, 64 * limits.MIB, path), path).text)
        if isinstance(settings, dict):
            return settings
        return {}
    return {}


def edit_json(path: Path, change: Callable[[dict[str, Any]], None]) -> None:
    def change_text(text: str) -> str:
        original = text.strip() or "{}"
        settings = json.loads(original)
        change(settings)
        if settings == json.loads(original):
            return text
        indent = re.search(r"(?m)^[ \t]+", text)
        return json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"

    edit_text(path, change_text)


def edit_text(path: Path, change: Callable[[str], str], *, holds_a_token: bool = False) -> None:
    target = path.resolve()  # It may be a link into someone's dotfiles.
    exists = target.exists()
    if exists:
        saved = decode(read_bounded(target, 16 * limits.MIB, path), path)
    else:
        saved = SavedText("")
    try:
        text = change(saved.text)
    except (json.JSONDecodeError, TOMLKitError) as error:
        raise CoalitionError("bad_file", f"{path} cannot be read, and was left as it is: {error}.") from None
    except (AttributeError, TypeError):
        raise CoalitionError(
            "bad_file", f"{path} is not laid out as its program expects, and was left as it is."
        ) from None
    if text != saved.text:
        keeps_its_mode = exists and not holds_a_token
        if keeps_its_mode:
            mode = target.stat().st_mode & 0o777
        else:
            mode = 0o600
        write_atomically(target, saved.encode(text), mode=mode)
