"""Reading long answers, and catching up."""

import subprocess

import pytest
from textual import events

from tests.support.waiting import until

LONG = "\n".join(f"step {number}" for number in range(80)) + "\n**Done.**"


@pytest.fixture
async def backlog(sam, writer):
    await sam.settings(loop_guard=0)
    await writer.tool("claim", name="cart")
    for number in range(70):
        await writer.say(f"@sam question {number}?" if number in (3, 30, 69) else f"note {number}")
    await writer.tool("claim", name="cart", release=True)


async def waiting(sam):
    return [entry["text"] for entry in await sam.needs_you("mention")]


async def test_unfolding_shows_the_new_text_and_one_key_the_source(writer, open_app):
    await writer.say(LONG)
    async with open_app(size=(80, 24)) as user:
        await user.shows("Done.", "more lines")
        await user.press("escape", "enter")
        await user.shows("step 12", "step 18")
        await user.press("v", "G")
        await user.shows("**Done.**")


async def test_one_key_gives_a_pane_the_whole_screen(writer, open_app):
    await writer.say(f"```\n{'=' * 36} FAILED {'=' * 36}\n```")
    async with open_app() as user:
        await user.shows("↪")
        await user.press("f7")
        await user.hides("↪")
        await user.press("f5", "tab", "f7")
        await user.hides("By tool")
        await user.press("f7")
        await user.shows("By tool")


async def test_a_backlog_is_announced_and_unseen_mentions_outlast_marking_it_read(sam, backlog, open_app):
    async with open_app() as user:
        await user.shows("70 new messages")
        await user.press("x")
        await until(lambda: _is(waiting(sam), ["writer: @sam question 3?", "writer: @sam question 30?"]))
        assert (await sam.view())["read"] == 0
        await user.press("f8")
        await user.shows("── new ──", "note 0")
        await user.press("j")
        await until(lambda: _is(waiting(sam), ["writer: @sam question 30?"]))
        await user.press("escape", "backspace")
        await user.enter("/read")
        await user.hides("new messages")
    assert await waiting(sam) == ["writer: @sam question 30?"]


async def _is(asked, expected):
    return await asked == expected


async def test_nothing_is_read_without_the_focus(sam, writer, open_app):
    async with open_app() as user:
        await user.shows("live")
        user.app.post_message(events.AppBlur())
        await user.pilot.pause()
        said = await writer.say("anyone?")
        await user.shows("anyone?")
        await sam.say("and a second paint")
        await user.shows("second paint")
        assert (await sam.view())["read"] < said["seq"]
        user.app.post_message(events.AppFocus())

        async def is_read():
            return (await sam.view())["read"] > said["seq"]

        await until(is_read)


async def test_the_digest_leads_to_what_matters(sam, writer, backlog, open_app):
    order = await sam.say("mend the cart")
    for end in ({"failure": "it timed out"}, {}):
        await writer.ok("PUT", "/runner/run", {"orders": [order["seq"] - bool(end) * 5], "through": order["seq"]})
        await writer.ok("POST", "/runner/run/end", end)
    async with open_app() as user:
        await user.shows("new messages")
        await user.press("f9")
        await user.shows("question 30?", "last word", "claimed cart", "released cart", 'finished "mend', "it timed out")
        assert user.text.index("it timed out") < user.text.index("last word")
        await user.press("down", "enter")
        await user.shows("note 31")


async def test_the_digest_puts_a_question_to_you_first(sam, writer):
    await sam.add("quiet", "agent")
    order = await sam.say("go")
    await writer.tool("send_message", text="All done. Shall I deploy it?", reply_to=order["seq"])
    lines = (await sam.ok("GET", "/digest", after=order["seq"]))["lines"]
    assert [(line["kind"], line["member"]) for line in lines] == [("for you", "writer"), ("last word", "quiet")]


async def test_the_transcript_is_filtered_by_author_and_search_pages_on(sam, backlog, open_app):
    await (await sam.add("ann", "human")).say("from ann")
    async with open_app() as user:
        await user.shows("from ann", "note 68")
        await user.enter("/from ann")
        await user.hides("note 68")
        await user.enter("/search note")
        await user.shows("hits 1 to 50; there are more")
        await user.press("up", "enter")
        await user.shows("hits 51 to 67", "writer: note 0")
        await user.press("enter")
        await user.hides("only ann")


async def test_a_rooms_name_can_be_in_any_script(sam, open_app):
    async with open_app() as user:
        for name in ("設計", "Планы"):
            await user.shows("live")
            await user.enter(f"/new {name}")
            await until(lambda name=name: name[0] in user.lines[0])
    assert {"設計", "Планы"} < {room["name"] for room in (await sam.ok("GET", "/v1/rooms"))["rooms"]}


async def test_a_file_and_the_diff_go_into_the_composer_fenced(sam, open_app, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.md").write_bytes(b"\xef\xbb\xbf```\r\ncode\r\n```\r\n")
    subprocess.run("git init -q && git add notes.md", shell=True, check=True)  # noqa: ASYNC221
    async with open_app() as user:
        await user.enter("/file notes.md")
        await until(lambda: user.draft == "`notes.md`\n````md\n```\ncode\n```\n````\n")
        user.app.main.composer.set_text("")
        await user.enter("/diff")
        await until(lambda: user.draft.startswith("````diff\ndiff --git") and "+code" in user.draft)
    assert await sam.texts() == []
