"""A room as a file: Markdown to read, or its events, which another host can import."""

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import webencodings

from coalition_tui import features
from coalition_tui.client.api import Client
from coalition_tui.connection.link import Link
from coalition_tui.connection.room import room_path
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Event
from coalition_tui.protocol.text import UNSAFE, markdown_text, quoted_markdown
from coalition_tui.protocol.views import Message, Room
from coalition_tui.room.fold import Fold
from coalition_tui.room.lines import who
from coalition_tui.room.replay import Replay

_PIECE_BYTES = limits.BODY_BYTES // 2


def _escaped(match: re.Match[str]) -> str:
    return json.dumps(match.group())[1:-1].replace("\x7f", "\\u007f")


async def as_events(client: Client, room: Room) -> AsyncIterator[tuple[str, int]]:
    """Lines of JSON up to the room's `seq`, each batch with the seq that it has come to."""
    for after in range(0, room.seq, limits.PAGE_MAX):
        count = min(limits.PAGE_MAX, room.seq - after)
        page = await client.request("GET", f"{room_path(room.id)}/events", after=after, limit=count)
        if not after:  # An export that is interrupted ends on a whole line, so only a count can tell.
            page["events"][0]["total"] = room.seq
        lines = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in page["events"])
        yield UNSAFE.sub(_escaped, lines), after + count


async def as_markdown(client: Client, room: Room) -> AsyncIterator[tuple[str, int]]:
    yield f"# {markdown_text(room.name)}\n\n" + (f"{markdown_text(room.topic)}\n\n" if room.topic else ""), 0
    after = 0
    more = True
    while more:
        page = await client.messages(room.id, after=after, limit=limits.PAGE_MAX)
        after = page.messages[-1].seq if page.messages else after
        more = page.more
        yield "".join(map(_message, page.messages)), after


def _message(message: Message) -> str:
    notes = [
        f"**{who(message.author)}**",
        markdown_text(message.author.name) if message.author.name.lower() != message.author.id else "",
        f"{message.at[:10]} {message.at[11:16]} UTC",
        f"#{message.seq}",
        f"reply to #{message.reply_to}" if message.reply_to else "",
        "edited" if message.edited and not message.deleted else "",
        *(f"{name} {count.total}" for name, count in message.reactions.items()),
    ]
    text = quoted_markdown("*(deleted)*" if message.deleted else message.text)
    return f"{' · '.join(filter(None, notes))}\n\n{text}\n"


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        _, encoding = webencodings.decode(file.read(4), "utf-8")  # PowerShell's > saves UTF-16.
    with path.open(encoding=encoding.codec_info.name, errors="surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(limits.BODY_BYTES), ""), 1):
            yield number, line.removeprefix("\ufeff").encode(errors="surrogateescape")


def _checked(path: Path, advance: Callable[[int], None]) -> Iterator[Event]:
    replay = Replay(Fold([feature.part for feature in features.for_app() if feature.part]))
    number = 0
    try:
        for number, line in _lines(path):
            advance(len(line))
            if number == 1 and line.startswith(b"# "):
                raise CoalitionError("bad_file", "line 1: this is Markdown. Export with --format jsonl to import.")
            if line.strip():
                yield replay.next(line, number)
        replay.finish(number + 1)
    except UnicodeError:
        raise CoalitionError(
            "bad_file", f"{path}, line {replay.room.seq + 1}: broken text. Nothing was imported."
        ) from None
    except CoalitionError as error:
        raise CoalitionError("bad_file", f"{path}, {error.message}") from None


async def import_file(link: Link, path: Path, room: str | None, advance: Callable[[int], None]) -> dict[str, Any]:
    """Pieces are only staged, so a damaged line anywhere leaves no room behind."""
    upload = f"/v1/imports/{(await link.request('POST', '/v1/imports'))['upload']}"
    piece: list[dict[str, Any]] = []
    size = total = 0
    for event in _checked(path, advance):
        length = len(event.model_dump_json().encode()) * 5 // 4
        if piece and size + length > _PIECE_BYTES:
            await link.request("POST", f"{upload}/events", {"events": piece})
            piece = []
            size = 0
        piece.append(event.wire())
        size = size + length
        total = event.seq
    await link.request("POST", f"{upload}/events", {"events": piece})
    made: dict[str, Any] = await link.request("POST", f"{upload}/finish", {"total": total, "id": room}, seconds=3600)
    return made
