"""Moving through the transcript and lists, and what can be done to a message."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from coalition_tui.protocol import clock, limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.views import Message, MessagePage, Reaction
from coalition_tui.protocol.words import fold, query_terms
from coalition_tui.tui.actions.general import copy_text
from coalition_tui.tui.dialogs import Choice, Picker
from coalition_tui.tui.panes.bars import SAID_IN_WORDS
from coalition_tui.tui.panes.pane import ListPane
from coalition_tui.tui.registry import action

if TYPE_CHECKING:
    from coalition_tui.tui.app import CoalitionApp


def _moving(app: CoalitionApp) -> Any:
    """The focused list. From anywhere else, such as the composer, the transcript."""
    return app.main.focused if isinstance(app.main.focused, ListPane) else app.main.transcript


def selected(app: CoalitionApp) -> Message:
    if message := app.main.transcript.selected:
        return message
    raise CoalitionError("not_found", "There is no message yet.")


def _is_own(app: CoalitionApp, message: Message | None) -> bool:
    live = app.session.live
    return bool(message and live and message.author.id == live.you and not message.deleted)


def _can_edit(app: CoalitionApp) -> bool:
    return _is_own(app, app.main.transcript.selected)


def _can_delete(app: CoalitionApp) -> bool:
    message, me = app.main.transcript.selected, app.session.me
    return _can_edit(app) or bool(message and me and not message.deleted and me.role == "owner")


def _has_new_line(app: CoalitionApp) -> bool:
    return bool(app.session.live and app.session.live.first_unread)


@action("j down", scope="moving", listed=False)
def down(app: CoalitionApp) -> None:
    """Next."""
    _moving(app).move(+1)


@action("k up", scope="moving", listed=False)
def up(app: CoalitionApp) -> None:
    """Previous."""
    _moving(app).move(-1)


@action("pagedown", listed=False)
def page_down(app: CoalitionApp) -> None:
    """A page down."""
    _moving(app).page(+1)


@action("pageup", listed=False)
def page_up(app: CoalitionApp) -> None:
    """A page up."""
    _moving(app).page(-1)


@action("g home", scope="moving", listed=False)
async def first(app: CoalitionApp) -> None:
    """To the top; in the transcript, again for the room's first message."""
    pane = _moving(app)
    pane.move(-limits.SEQ_MAX) if isinstance(pane, ListPane) else await pane.to_start()


@action("G end", scope="moving", listed=False)
async def last(app: CoalitionApp) -> None:
    """To the end."""
    pane = _moving(app)
    pane.move(limits.SEQ_MAX) if isinstance(pane, ListPane) else await pane.to_end()


@action("escape i", scope="moving", hint="back", listed=False)
def back(app: CoalitionApp) -> None:
    """Back to the composer."""
    app.main.screen.clear_selection()
    app.main.transcript.select(None)
    app.main.go_to(app.main.composer)


@action("r", scope="transcript", hint="reply", menu=True)
def reply(app: CoalitionApp) -> None:
    """Reply to the selected message."""
    app.main.composer.begin_reply(selected(app).seq)
    app.main.go_to(app.main.composer)


@action("y", scope="transcript", hint="copy")
async def copy(app: CoalitionApp) -> None:
    """Copy the selected message."""
    await copy_text(app, selected(app).text)


@action("e", scope="transcript", slash="edit", hint="edit", hint_when=_can_edit)
def edit(app: CoalitionApp) -> None:
    """Edit your selected message, or from the composer your last."""
    live, message = app.session.open_room, selected(app)
    if not app.main.transcript.has_focus:
        message = next((m for m in reversed(live.messages) if _is_own(app, m)), message)
    if not _is_own(app, message):
        raise CoalitionError("forbidden", "You can edit only your own messages.")
    app.main.composer.begin_edit(message)
    app.main.go_to(app.main.composer)


@action("d delete", scope="transcript", hint="delete", hint_when=_can_delete)
async def delete(app: CoalitionApp) -> None:
    """Delete the selected message."""
    message = selected(app)
    text = (
        f"{message.author.id}: {one_line(message.text, 200)}\n\nIts text is erased from the log, the search index "
        "and later exports. An agent that has read it may still have it, so replace any key that was in it."
    )
    if await app.confirm("Delete this message?", text, "delete"):
        await app.session.in_room("DELETE", f"/messages/{message.seq}", seconds=300)
        if message.text:
            app.session.kept.forget(message.text)


@action("enter", scope="transcript", listed=False)
async def unfold(app: CoalitionApp) -> None:
    """Unfold or fold a long message; on the first one, load earlier messages."""
    live, message = app.session.open_room, selected(app)
    if app.main.transcript.is_foldable(message):
        await app.main.transcript.toggle_fold(message)
    elif message is live.messages[0]:
        await app.main.transcript.load(earlier=True)


@action("l", scope="transcript")
async def load_earlier(app: CoalitionApp) -> None:
    """Load earlier messages."""
    await app.main.transcript.load(earlier=True)


@action(scope="transcript", listed=False)
async def load_later(app: CoalitionApp) -> None:
    """Load later messages."""
    await app.main.transcript.load(earlier=False)


@action(scope="transcript", usage="SEQ", listed=False)
async def go_to(app: CoalitionApp, seq: str) -> None:
    """Go to a message."""
    app.main.go_to(app.main.transcript)
    await app.main.transcript.go_to(int(seq))


@action(scope="transcript", usage="SEQ", listed=False)
async def show_quoted(app: CoalitionApp, seq: str) -> None:
    """Show the message that a reply quotes."""
    await app.main.transcript.go_to(int(seq))


@action("p", scope="transcript")
async def go_to_parent(app: CoalitionApp) -> None:
    """Go to the message that this one replies to."""
    if parent := selected(app).reply_to:
        await go_to(app, str(parent))


@action("n", scope="transcript", hint="new", hint_when=_has_new_line, menu=True)
async def go_to_new(app: CoalitionApp) -> None:
    """Go to the "new" line."""
    if seq := app.session.open_room.first_unread:
        await go_to(app, str(seq))
    else:
        app.say("Nothing was unread when you opened this room.")


@action("ctrl+f", slash="search", usage="[WORDS]", menu=True)
async def search(app: CoalitionApp, words: str = "") -> None:
    """Search this room's whole history."""

    async def hits(query: str) -> list[Choice[int]]:
        # The last word may not be finished yet.
        typed = query[: limits.QUERY - 1] + "*"
        page = MessagePage(**await app.session.in_room("GET", "/messages", q=typed))
        return [
            Choice(hit.seq, f"{hit.author.id}: {_around(hit.text, query)}", f"{clock.local(hit.at):%d %b %H:%M}")
            for hit in reversed(page.messages)
        ]

    if seq := await app.ask(Picker("Search", hits, query=words, empty="No message has all of these words.")):
        await go_to(app, str(seq))


@action("/", scope="transcript", hint="search", listed=False)
async def search_here(app: CoalitionApp) -> None:
    """Search."""
    await search(app)


def _around(text: str, query: str) -> str:
    """The text from a little before its first hit."""
    terms = query_terms(query)
    found = next((word for word in re.finditer(r"\S{1,20}", text) if terms and terms[0].text in fold(word[0])), None)
    return f"…{text[found.start() - 15 :][:200]}" if found and found.start() > 30 else text[:200]


def _register_reaction(name: Reaction, key: str) -> None:
    def react(app: CoalitionApp) -> None:
        message = selected(app)
        if not app.main.transcript.has_focus:
            app.main.go_to(app.main.composer)
        if name in SAID_IN_WORDS:
            reply(app)
            app.say(f"A person's agreement is steering, and steering needs words. To {name}, say so in this reply.")
            return
        given = app.session.open_room.you in message.reacted.get(name, [])
        app.spawn(app.session.in_room("DELETE" if given else "PUT", f"/messages/{message.seq}/reactions/{name}"))

    react.__name__ = name
    react.__doc__ = f"{name.title()}, in words" if name in SAID_IN_WORDS else f"Give or take back {name}"
    action(key, scope="transcript")(react)


_KEYS: dict[Reaction, str] = {
    "ack": "a",
    "like": "1",
    "love": "2",
    "fire": "3",
    "ok": "4",
    "agree": "5",
    "decline": "6",
}
for _name, _key in _KEYS.items():
    _register_reaction(_name, _key)
