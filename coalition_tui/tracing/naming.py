"""The id of an agent for which none was given."""

import re
from collections.abc import Sequence
from pathlib import Path

from coalition_tui.protocol.ids import RESERVED

_LAUNCHERS = re.compile(r"(python|pypy|node)[\d.]*|uvx?|npx|npm|pipx|poetry|bunx?|deno|tsx|docker|env|sh|bash|run|exec")
_SAY_NOTHING = ("index", "main", "cli", "dist", "build", "src", "bin")


def id_for(command: Sequence[str]) -> str:
    """`python weather_bot.py` gives weather-bot, and `npx -y @scope/server-git@2` gives server-git."""
    for word in command:
        if word.startswith("-") or "=" in word or _LAUNCHERS.fullmatch(Path(word).name):
            continue
        names = [Path(name.lstrip("@").partition("@")[0]).stem for name in reversed(Path(word).parts)]
        ids = [re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") for name in names]
        if found := next((one for one in ids if one and one not in (*_SAY_NOTHING, *RESERVED)), None):
            return found
    return "agent"
