"""What can be done to a message. As slash commands these take its number, or else mean the marked one."""

import re

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean
from coalition_tui.protocol.parsing.words import query_terms, simplified
from coalition_tui.protocol.text import check_text, one_line
from coalition_tui.protocol.views import REACTIONS, SAID_IN_WORDS, Message, MessagePage, Reaction
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Choice, Picker

action = Actions()

_OLDER_HITS = -1
_REACTION_KEYS: dict[Reaction, str] = {"like": "1", "love": "2", "fire": "3", "ok": "4", "agree": "5", "decline": "6"}


async def _numbered(ctx: Context, text: str) -> tuple[Message | None, str]:
    """The message whose number begins the text, and the rest. Only plain mode shows numbers, and takes bare ones."""
    first, _, rest = text.partition(" ")
    is_number = first.removeprefix("#").isdecimal() and len(first) < 16
    if not (is_number and (first.startswith("#") or ctx.view.is_plain)):
        return None, text
    seq = int(first.removeprefix("#"))
    for message in (await ctx.room.messages(before=seq + 1, limit=1)).messages:
        if message.seq == seq:
            return message, rest.strip()
    raise CoalitionError("message_not_found", f"No message {seq} in {ctx.room_id!r}.")


def _is_own(ctx: Context, message: Message | None) -> bool:
    return bool(message and ctx.opened and message.author.id == ctx.opened.you and not message.deleted)


def _can_edit(ctx: Context) -> bool:
    return "transcript" not in ctx.scopes or _is_own(ctx, ctx.marked)


def _can_delete(ctx: Context) -> bool:
    is_there = ctx.marked is not None and not ctx.marked.deleted
    return is_there and (ctx.owns_room or _is_own(ctx, ctx.marked))


@action("r", scope="transcript", slash="reply", usage="[#NUMBER] [TEXT]", hint="reply", menu=True)
async def reply(ctx: Context, text: str = "") -> None:
    """Reply to the selected message."""
    numbered, words = await _numbered(ctx, text)
    message = numbered or ctx.message
    if words:
        ctx.ui.steer(check_text(words), message.seq)
    else:
        ctx.ui.begin_reply(message)


@action("y", scope="transcript", hint="copy")
async def copy(ctx: Context) -> None:
    """Copy the selected message."""
    await ctx.ui.copy(ctx.message.text)


@action("e", scope="transcript", slash="edit", usage="[#NUMBER] [TEXT]", hint="edit", offered_when=_can_edit)
async def edit(ctx: Context, text: str = "") -> None:
    """Edit your selected message, or from the composer your last."""
    message, words = await _numbered(ctx, text)
    if message is None and "transcript" not in ctx.scopes:
        message = next((one for one in reversed(ctx.live.messages) if _is_own(ctx, one)), None)
    message = message or ctx.message
    if not _is_own(ctx, message):
        raise CoalitionError("forbidden", "You can edit only your own messages.")
    if words:
        await ctx.room.edit(message.seq, check_text(words))
        ctx.session.files.forget(message.text)
    else:
        ctx.ui.begin_edit(message)


@action("d delete", scope="transcript", slash="delete", usage="[#NUMBER]", hint="delete", offered_when=_can_delete)
async def delete(ctx: Context, text: str = "") -> None:
    """Delete the selected message."""
    numbered, rest = await _numbered(ctx, text)
    if rest:
        raise CoalitionError("usage", "Give the message's number, as in /delete #12.")
    message = numbered or ctx.message
    consequence = (
        f"{message.author.id}: {one_line(message.text, 200)}\n\nIts text is erased from the log, the search index "
        "and later exports. An agent that has read it may still have it, so replace any key that was in it."
    )
    was_named_from_the_screen = numbered is not None and ctx.view.is_plain
    if was_named_from_the_screen or await ctx.confirm("Delete this message?", consequence, "delete"):
        await ctx.room.delete(message.seq)
        ctx.session.files.forget(message.text)


@action("ctrl+f", slash="search", usage="[WORDS]", menu=True)
async def search(ctx: Context, words: str = "") -> None:
    """Search this room's whole history."""
    pages = _SearchPages(ctx)
    empty = "No message has all of these words."
    while seq := await ctx.ui.ask(Picker("Search", pages.hits, query=words, empty=empty, remark=pages.remark)):
        if seq != _OLDER_HITS:
            await ctx.ui.show_message(seq)
            return
        words = pages.turn()


class _SearchPages:
    """The pages of one search, for a picker."""

    def __init__(self, ctx: Context) -> None:
        self._room = ctx.room
        self._query = ""
        self._before: int | None = None
        self._skipped = 0
        self._page = MessagePage(messages=[], more=False)

    async def hits(self, query: str) -> list[Choice[int]]:
        if query != self._query:
            self._query = query
            self._before = None
            self._skipped = 0
        # The last word may not be finished yet.
        self._page = await self._room.messages(query=query[: limits.QUERY - 1] + "*", before=self._before)
        found = [
            Choice(hit.seq, f"{hit.author.id}: {_around(hit.text, query)}", f"{clock.local(hit.at):%d %b %H:%M}")
            for hit in reversed(self._page.messages)
        ]
        if self._page.more:
            return [*found, Choice(_OLDER_HITS, "There are more hits. Show the older ones…")]
        return found

    def remark(self) -> str:
        if not (self._skipped or self._page.more):
            return ""
        shown = f"hits {self._skipped + 1} to {self._skipped + len(self._page.messages)}"
        if self._page.more:
            return f"{shown}; there are more, at the list's end"
        return shown

    def turn(self) -> str:
        """Go on to the older hits. Returns the query."""
        self._before = self._page.messages[0].seq
        self._skipped += len(self._page.messages)
        return self._query


@action("/", scope="transcript", hint="search", listed=False)
async def search_here(ctx: Context) -> None:
    """Search."""
    await search(ctx)


def _around(text: str, query: str) -> str:
    """The text from a little before its first hit."""
    for term in query_terms(query)[:1]:
        hit = next((word for word in re.finditer(r"\S{1,20}", text) if term.text in simplified(word[0])), None)
        if hit and hit.start() > 30:
            return f"…{text[hit.start() - 15 :][:200]}"
    return text[:200]


async def _toggle(ctx: Context, message: Message, name: Reaction) -> None:
    if name in SAID_IN_WORDS:
        ctx.ui.begin_reply(message)
        ctx.ui.say(f"A person's agreement is steering, and steering needs words. To {name}, say so in this reply.")
    else:
        await ctx.room.react(message.seq, name, remove=ctx.live.you in message.reacted.get(name, []))


@action(scope="transcript", slash="react", usage="[#NUMBER] ack|like|love|fire|ok", listed=False)
async def react(ctx: Context, text: str = "") -> None:
    """Give or take back a reaction."""
    number_first = " ".join(sorted(text.split(), key=str.isalpha))
    numbered, typed = await _numbered(ctx, number_first)
    name = next((name for name in REACTIONS if name == typed.lower()), None)
    if name is None:
        raise CoalitionError(
            "usage", f"The reactions are ack, like, love, fire and ok.{did_you_mean(typed, REACTIONS)}"
        )
    await _toggle(ctx, numbered or ctx.message, name)


@action("a", scope="transcript", slash="ack", usage="[#NUMBER]")
async def ack(ctx: Context, text: str = "") -> None:
    """Give or take back ack."""
    await react(ctx, f"{text} ack")


def _add_reaction_key(name: Reaction, key: str) -> None:
    async def run(ctx: Context) -> None:
        await _toggle(ctx, ctx.message, name)

    run.__name__ = name
    if name in SAID_IN_WORDS:
        run.__doc__ = f"{name.title()}, in words"
    else:
        run.__doc__ = f"Give or take back {name}"
    action(key, scope="transcript")(run)


for _name, _key in _REACTION_KEYS.items():
    _add_reaction_key(_name, _key)
