"""What the environment says about the terminal. It imports no part of the app, so commands can ask cheaply."""

import os
import subprocess
import sys


def speaks_utf8() -> bool:
    if os.name == "nt":
        return True
    lc_ctype = os.environ.get("LC_CTYPE")
    # In the C locale Python sets LC_CTYPE to this by itself, and turns on its UTF-8 mode.
    if sys.flags.utf8_mode and lc_ctype in ("C.UTF-8", "C.utf8", "UTF-8") and not os.environ.get("PYTHONUTF8"):
        lc_ctype = None
    locale = os.environ.get("LC_ALL") or lc_ctype or os.environ.get("LANG") or "C"
    return "utf8" in locale.lower().replace("-", "")


def in_tmux() -> bool:
    return bool(os.environ.get("TMUX"))


def tmux_option(name: str) -> str | None:
    """An option of the tmux that this runs in, or None if that cannot be asked."""
    try:
        shown = subprocess.run(["tmux", "show-options", "-gv", name], capture_output=True, text=True, timeout=2)
    except (OSError, subprocess.TimeoutExpired):
        return None
    if shown.returncode == 0:
        return shown.stdout.strip()
    return None
