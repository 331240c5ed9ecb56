"""Giving a room its party, and keeping the person's words in it."""

import hashlib

from coalition_tui.features.party.app.action_context import has_vault, party_of, show_change
from coalition_tui.features.party.shapes import kept_words_note
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line, shown_path
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context

action = Actions()
_LONGEST = 2000


async def offer_a_party(ctx: Context) -> bool:
    """False if the person does not want one."""
    consequence = (
        "Your agents here become its members, now and as they come. Each is told what the others have learnt. "
        "Everyone in this room can then read the whole vault, except its secrets."
    )
    if not await ctx.confirm(f"Give {ctx.room_id} a party?", consequence, "give it one"):
        return False
    await party_of(ctx).give_a_party()
    await show_change(ctx)
    return True


async def _keep(ctx: Context, words: str) -> None:
    if len(words) > _LONGEST:
        raise CoalitionError(
            "message_too_long", f"A fact has at most {_LONGEST:,} characters. Write the gist, and keep that."
        )
    if not (has_vault(ctx) or await offer_a_party(ctx)):
        return
    field = f"word {hashlib.sha256(words.encode(errors='replace')).hexdigest()[:6]}"
    await party_of(ctx).record(kept_words_note(ctx.room_id), field, words)
    await show_change(ctx)
    ctx.ui.say(f"Kept as your word: {one_line(words, 60)}")


@action("K", scope="transcript", slash="keep", usage="[WORDS]", hint="keep")
async def keep_message(ctx: Context, words: str = "") -> None:
    """Keep the selected message in the party's memory, as your word."""
    await _keep(ctx, words or ctx.message.text)


@action("K", scope="diff")
async def keep_comment(ctx: Context) -> None:
    """Keep the comment under the cursor in the party's memory, as your word."""
    from coalition_tui.review.reading.comments import PlacedComment

    if not isinstance(ctx.subject, PlacedComment):
        raise CoalitionError("not_found", "Put the cursor on a comment that you have not sent yet.")
    comment = ctx.subject.comment
    await _keep(ctx, f"{comment.text} (said of {shown_path(comment.path)})")
