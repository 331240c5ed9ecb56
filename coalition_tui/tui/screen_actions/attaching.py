"""Putting a file or a diff into the composer. Nothing is sent before its person has looked at it."""

import asyncio
import codecs
from pathlib import Path

from coalition_tui.local.saved_text import decode, read_bounded, typed_path
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, fenced, one_line, plural
from coalition_tui.tui.action import Actions
from coalition_tui.tui.screen_actions.context import ScreenContext

action = Actions()


def _is_at_this_machine(ctx: ScreenContext) -> bool:
    return not ctx.view.in_browser


@action(slash="file", usage="PATH", when=_is_at_this_machine, listed=False)
def insert_file(ctx: ScreenContext, typed: str = "") -> None:
    """Put a file into the composer."""
    if not typed:
        raise CoalitionError("usage", "Give the file's path, as in: /file src/cart.py")
    path = typed_path(typed)
    if path.exists() and not path.is_file():
        raise CoalitionError("bad_file", f"{path} is not a plain file.")
    raw = read_bounded(path, limits.MESSAGE_BYTES, path)
    if b"\0" in raw and not raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise CoalitionError("bad_file", f"{path} is not a text file.")
    text = decode(raw, path).text
    _insert(ctx, f"`{one_line(str(path))}`\n", text, path.suffix[1:] if path.suffix[1:].isalnum() else "")


@action(scope="composer", usage="[PATH]", when=_is_at_this_machine)
async def insert_diff(ctx: ScreenContext, typed: str = "") -> None:
    """Put the working tree's diff into the composer."""
    text, untracked = await asyncio.to_thread(_changes, [str(typed_path(typed))] if typed else [])
    if untracked:
        left_out = f" It leaves out what git does not track: {one_line(', '.join(untracked), 200)}."
    else:
        left_out = ""
    if not text:
        raise CoalitionError("not_found", f"The diff of {Path.cwd()} is empty.{left_out}")
    _insert(ctx, "", text, "diff", left_out)


def _changes(paths: list[str]) -> tuple[str, list[str]]:
    from coalition_tui.workspace.git import Git

    git = Git.watching(Path.cwd())
    has_a_commit = git.run("rev-list", "--all", "-n", "1")
    options = ["--no-color", "--no-ext-diff", "--no-textconv", "HEAD" if has_a_commit else "--cached"]
    diff = git.run("diff", *options, "--", *paths)
    untracked = git.run("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    return diff.decode(errors="replace"), untracked.decode(errors="replace").split("\0")[:-1]


def _insert(ctx: ScreenContext, lead: str, text: str, language: str, remark: str = "") -> None:
    composer = ctx.screen.composer
    body = clean(text).removesuffix("\n")
    before = f"{composer.text.rstrip()}\n" if composer.text.strip() else ""
    draft = f"{before}{lead}{fenced(body, language)}\n"
    if len(draft.encode(errors="replace")) > limits.MESSAGE_BYTES:
        raise CoalitionError("invalid", "That is more than a message can hold, which is 64 KiB. Name a smaller part.")
    composer.set_text(draft)
    ctx.screen.go_to(composer)
    lines = plural(body.count("\n") + 1, "line")
    ctx.ui.say(f"{lines} went into the composer, and nothing is sent yet.{remark}")
