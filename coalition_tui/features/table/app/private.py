"""What a person tells their own agent: the brief, and private words."""

from coalition_tui.features.table.app.action_context import is_decider, open_table, seat_of
from coalition_tui.features.table.rules.brief import QUESTIONS, minutes_of
from coalition_tui.features.table.shapes import Intent
from coalition_tui.protocol.errors import quoted
from coalition_tui.tui.action import Actions
from coalition_tui.tui.context import Context
from coalition_tui.tui.questions import Box, Field, Form, Mistake, Values

action = Actions()


async def brief(ctx: Context) -> None:
    seat = seat_of(ctx)
    asked = (await seat.view()).private.questions
    questions = [] if asked == QUESTIONS else asked  # Those of plain rules are the three fields.
    needs = [Box(need.id, need.title, False) for need in open_table(ctx).needs]
    fields = [
        Field("take", "Needs I would take", boxes=needs),
        Field("refuse", "Needs I would not", boxes=needs),
        Field("minutes", "My minutes, in all"),
        *(Field(str(at), question) for at, question in enumerate(questions)),
        Field("words", "Anything else (only a model can use it)"),
    ]

    async def answer(values: Values) -> None:
        minutes = minutes_of(values["minutes"])
        if values["minutes"] and minutes is None:
            raise Mistake("minutes", f"{quoted(values['minutes'])} is not a time like 45 or 1.5 h.")
        answers = [values[str(at)] for at in range(len(questions))]
        given = {name: values[name] for name in ("take", "refuse", "words")}
        await seat.step("brief", **given, minutes=minutes, answers=answers)

    note = "Your agent offers within this. No other member sees it, and you can leave any of it empty."
    await ctx.ui.ask(Form("Your brief, in private", fields, answer, note=note, verb="done"))


@action("p", scope="table", slash="private", usage="[SENTENCE]", private=True, hint="private word", when=is_decider)
async def private_word(ctx: Context, text: str = "") -> None:
    """Say something to your own agent, in private."""
    seat = seat_of(ctx)
    answer = {}

    async def say(values: Values) -> None:
        answer.update(await seat.step("private", text=values["text"]))

    if text:
        await say({"text": text})
    else:
        note = 'Nothing changes until you confirm it. Try "I can\'t do the list" or "tell the room I am late".'
        fields = [Field("text", "In private")]
        await ctx.ui.ask(Form("To your own agent", fields, say, note=note, verb="say", careful=True))
    if answer.get("to_confirm"):
        intent = Intent(**answer["to_confirm"])
        yes = await ctx.confirm("Shall your agent do this?", f"It would {intent.in_words(open_table(ctx))}", "do it")
        answer = await seat.step("confirm", id=intent.id, yes=yes)
    if answer:
        ctx.ui.say(f"Your agent: {answer['reply']}")
