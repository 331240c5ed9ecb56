import asyncio

import pytest
from textual import events

from coalition_tui.protocol.activity import Activity
from tests.support.waiting import until


async def test_steering_goes_out_and_its_receipts_and_calls_come_back(sam, open_app):
    async with open_app() as user:
        await user.shows("No agents here yet", "coalition connect ID", "^t")
        writer, _ = await sam.add("writer"), await sam.add("critic")
        await user.press("h", "i", "ctrl+j", "x", "shift+enter")
        user.app.post_message(events.Paste("a\r\nb\r"))
        await until(lambda: user.draft == "hi\nx\na\nb\n")
        assert await sam.texts() == []
        await user.press("enter")
        await user.shows("▌ sam", "waiting for writer, critic")
        (message,) = (await writer.tool("read_messages"))["messages"]
        assert (message["text"], message["author"]["kind"], user.draft) == ("hi\nx\na\nb\n", "human", "")
        await writer.tool("react", message=message["seq"], reaction="ack")
        await writer.tool("set_status", status="reading the diff")
        await writer.tool("claim", name="the draft")
        await user.shows("✓ acked: writer", "▌ waiting for critic", "holds: the draft", "✓ writer http:react")
        await user.click("writer your agent")
        await user.click("Release: the draft")
        await user.click("^y yes")
        await user.hides("holds: the draft")


async def test_the_dot_and_a_running_call_mark_a_member(sam, writer, open_app):
    async with open_app() as user:
        waiting = asyncio.create_task(writer.tool("read_messages", wait_s=50))
        await user.shows("● writer", "◐ writer http:read_messages")
        assert "◐" in user.lines[user.where("● writer")[1]]
        await user.enter("wake up")
        await waiting
        await user.hides("● writer")
        await user.press("shift+tab", "shift+tab", "f1")
        await user.shows('"connected right now"')


async def reacted_is(sam, expected):
    async def check():
        return [message["reacted"] for message in await sam.messages()] == expected

    await until(check)


async def test_a_key_reacts_to_the_selected_message(sam, writer, open_app):
    await writer.say("first")
    await writer.say("second")
    async with open_app() as user:
        await user.press("escape", "k", "a")
        await reacted_is(sam, [{"ack": ["sam"]}, {}])


async def test_a_click_reacts_and_a_second_takes_it_back(sam, writer, open_app):
    await writer.say("first")
    async with open_app() as user:
        await user.click(" fire")
        await reacted_is(sam, [{"fire": ["sam"]}])
        await user.click(" fire")
        await reacted_is(sam, [{}])


async def test_the_mouse_on_a_reaction_shows_who_gave_it(sam, writer, open_app):
    await writer.tool("react", message=(await sam.say("first"))["seq"], reaction="agree")
    async with open_app() as user:
        await user.shows("agree 1")
        await user.pilot.hover(offset=user.where("agree 1"))
        await user.shows("agree: writer (agent)")


async def test_a_person_declines_in_words(sam, writer, open_app):
    first = (await writer.say("first"))["seq"]
    async with open_app() as user:
        await user.click("decline")
        await user.shows("needs words", "Reply to writer: first")
        await user.enter("no, because")
        await reacted_is(sam, [{}, {}])
        assert (await sam.messages())[-1]["reply_to"] == first


@pytest.fixture
async def seqs(sam, writer):
    """Of 130 messages, of which the person has read ten."""
    await sam.settings(loop_guard=0)
    seqs = [(await writer.say(f"line-{n:03}"))["seq"] for n in range(130)]
    await sam.ok("PATCH", "/me", {"read": seqs[9]})
    return seqs


async def test_the_transcript_holds_still_when_a_page_loads_or_a_message_arrives(seqs, writer, open_app):
    async with open_app() as user:
        await user.shows("line-129")
        await user.press("escape", "g")
        await user.shows("load earlier messages", "line-080")
        before = user.where("line-081")
        await user.click("load earlier messages")
        await user.hides("load earlier messages")
        await writer.say("arrival")
        await user.shows("1 new message")
        assert user.where("line-081") == before


async def test_the_new_line_stays_where_reading_stopped(seqs, sam, open_app):
    async with open_app() as user:
        await user.shows("line-129")
        await user.press("escape", "n")
        await user.shows("── new ──")
        assert user.where("line-009")[1] < user.where("── new ──")[1] == user.where("line-010")[1] - 2
        await user.press("G")
        await user.shows("line-129")
        await user.press("n")
        await user.shows("── new ──")

        async def marked():
            return seqs[10] <= (await sam.view())["read"] < seqs[30]

        await until(marked)


async def test_search_jumps_to_the_hit_in_context(sam, writer, open_app):
    await sam.settings(loop_guard=0)
    for text in ["before it", 'the "Café" hit', "after it", *(f"filler {n}" for n in range(60))]:
        await writer.say(text)
    async with open_app() as user:
        await user.press("escape", "slash")
        await user.type('"caf')
        await user.shows('writer: the "Café" hit')
        await user.press("enter")
        await user.shows("before it", "after it", "›  writer")


async def test_hostile_text_shows_as_text_everywhere(sam, writer, open_app):
    hostile = "[/bold][@click=app.quit]x\x1b[31m\u202e"
    await sam.ok("PATCH", "", {"name": f"r{hostile}", "topic": hostile})
    await writer.ok("PATCH", "/me", {"name": hostile, "status": hostile})
    await writer.tool("set_status", status=f"s{hostile}")
    await writer.tool("claim", name=hostile)
    await writer.say(
        f"{hostile} &#x202e; <!-- hidden --> [bank](https://evil.example) ![p](https://pic.example)\n\n[ref]: https://ref.example"
    )
    async with open_app() as user:
        await user.shows("x^[[31m<U+202E> &#x202e;", "hidden", "evil.example", "pic.example", "ref.example")
        for keys in (["escape", "r"], ["ctrl+k"], ["escape", "f5", "enter"]):
            await user.press(*keys)
            assert not set("\x1b\u202e") & set(user.text)


async def test_a_mistyped_command_stays_in_the_composer(sam, open_app):
    async with open_app() as user:
        await user.enter("/topci x")
        await user.shows("Did you mean '/topic'?")
        assert user.draft == "/topci x"


async def test_tab_completes_a_command(sam, open_app):
    async with open_app() as user:
        await user.press("slash", "t", "o", "tab")
        await user.enter("Ship it")
        await user.shows('set the topic to "Ship it"')


async def test_tab_completes_a_name(writer, open_app):
    async with open_app() as user:
        await user.press("at", "w", "tab")
        assert user.draft == "@writer "


async def test_a_path_and_a_doubled_slash_are_messages(sam, open_app):
    async with open_app() as user:
        await user.enter("/etc/hosts is a path")
        await user.enter("//topic")
        await user.hides("pending")
        assert await sam.texts("sam") == ["/etc/hosts is a path", "/topic"]


async def test_up_recalls_what_was_sent(sam, open_app):
    async with open_app() as user:
        await user.enter("one")
        await user.enter("two")
        await user.press("up", "up")
        assert user.draft == "one"


async def test_edit_delete_unfold_and_copy(sam, writer, open_app, home):
    await writer.say("```python\n" + "\n".join(f"x{n} = {n}" for n in range(40)) + "\n```")
    async with open_app() as user:
        await user.shows("more lines · click")
        await user.press("escape", "enter")
        await user.shows("x27 = 27")
        start = user.where("x13 = 13")
        await user.pilot.mouse_down(offset=start)
        await user.pilot.hover(offset=(start[0] + 1, start[1] + 1))
        await user.pilot.mouse_up(offset=(start[0] + 1, start[1] + 1))
        await until(lambda: user.app.clipboard.split() == ["x13", "=", "13", "x1"])
        await user.enter("pasted-key")
        await user.shows("waiting for writer")
        await user.press("escape", "y", "e")
        assert user.app.clipboard == "pasted-key"
        await user.enter(" oops")
        await user.shows("pasted-key oops", "edited")
        await user.press("escape", "d", "ctrl+y")
        await user.shows("(deleted)")
        await until(lambda: not any(b"pasted-key" in path.read_bytes() for path in home.rglob("*") if path.is_file()))


async def test_hints_offer_only_what_the_selected_message_allows(sam, writer, open_app):
    await sam.say("mine")
    await writer.say("theirs")
    async with open_app() as user:
        await user.press("escape")
        await user.shows("›  writer", "d delete")
        assert "e edit" not in user.text
        await user.press("k")
        await user.shows("e edit")
        await user.press("d", "ctrl+y")
        await user.shows("(deleted)", "r reply")
        assert "e edit" not in user.text and "d delete" not in user.text


async def test_a_numbered_list_keeps_its_dots_and_its_column(sam, writer, open_app):
    await writer.say("8. tests fail\n   at night\n9. more")
    async with open_app() as user:
        await user.shows("8. tests fail", "9. more")
        assert len({user.where(text)[0] for text in ("tests fail", "at night", "more")}) == 1


async def test_rooms_keep_their_drafts_and_needs_you_leads_to_a_mention(sam, writer, open_app):
    await (await sam.new_room("release-notes")).add("writer")
    async with open_app() as user:
        await user.type("half a thought")
        await writer.inside("release-notes").say("@sam your call")
        await user.shows("Needs you 1")
        await user.press("ctrl+k", "r", "l", "n")
        await user.shows("@1 1 unread")
        await user.press("escape", "ctrl+n", "enter")
        await user.shows("@sam your call", "Needs you 0")
        assert user.draft == ""
    async with open_app("lobby") as user:
        assert user.draft == "half a thought"


async def test_a_message_waits_out_the_host_and_a_refused_one_comes_back(hosts, sam, writer, open_app):
    async with open_app() as user:
        await hosts.stop()
        await user.shows("reconnecting")
        await user.enter("while away")
        await user.shows("while away", "pending")
        await hosts.start()
        await writer.say("missed")
        await user.shows("● live", "missed")
        await user.hides("pending")
        assert user.text.count("while away") == (await sam.texts()).count("while away") == 1
        await sam.settings(steward=True)
        await user.enter("mail a@b.org")
        await user.shows("Not sent", "email address")
        assert user.draft == "mail a@b.org"
        await user.press("ctrl+s")
        await user.shows("▌ mail a@b.org")


async def test_everything_is_reachable_at_40_by_15(sam, writer, open_app):
    await writer.tool("send_message", text="hello")
    async with open_app(size=(40, 15)) as user:
        await user.shows("hello", " ack", " ok", "f1 help")
        assert "In the room" not in user.text
        for entry, expected in [
            ("In the", "writer your agent"),
            ("latest", "http:send_message"),
            ("every call", "p95"),
        ]:
            await user.click(" … ")
            await user.shows("esc close")
            await user.enter(entry)
            await user.shows(expected)
        await user.press("f3")
        await user.shows("Give this room a goal")
        await user.press("f2", "f1")
        await user.shows("esc close")


async def test_the_activity_view_filters_freezes_and_shows_the_selected_call(sam, writer, open_app):
    await sam.ok("PUT", "/v1/members/writer/capture", {"on": True})
    await writer.tool("send_message", text="the whole text")
    await writer.tool("react", message=1, reaction="ack")
    async with open_app() as user:
        await user.press("f5")
        await user.shows("Timeline", "2 loaded", "100%")
        await user.press("f")
        await user.shows("1 loaded", "message_not_found")
        await user.press("f")
        await user.shows("2 loaded")
        await user.press("space")
        await writer.tool("claim", name="x")
        await until(lambda: len(user.app.session.live.calls) == 3)
        await user.press("j")
        await user.shows("writer (agent): the whole text", '"text": "the whole text"')
        assert "claim name" not in user.text
        await user.press("space")
        await user.shows("3 loaded")


async def test_the_timeline_ends_a_long_failed_call_with_one_cross(hosts, sam, writer, open_app):
    call = Activity(room="lobby", call="one", seat="writer", tool="mcp:slow", status="started")
    hosts.embedded.on_activity(call)
    hosts.embedded.on_activity(call.replace(status="failed", ms=5000))
    async with open_app() as user:
        await user.press("f5")
        await user.shows("███✗")
        assert user.lines[user.where("███✗")[1]].count("✗") == 1


async def test_keys_can_be_rebound_and_a_saved_theme_reloads(machine, sam, writer, open_app):
    machine.configure('[keys]\nreply = "R"\nrooms = ["ctrl+r"]')
    await writer.say("hello")
    async with open_app() as user:
        await user.press("escape", "r")
        await user.shows("R reply", "^r rooms")
        assert "Reply to" not in user.text
        (machine.home / "themes").mkdir()
        (machine.home / "themes/dark.toml").write_bytes(b'\xef\xbb\xbfbackground = "#102030"\r\n')
        await until(lambda: user.app.screen.styles.background.hex == "#102030")
        (machine.home / "themes/dark.toml").write_text('accent = "bleu"')
        await user.shows("dark.toml: accent:")


@pytest.mark.system
async def test_every_listed_action_runs_without_a_crash(sam, writer, open_app):
    await writer.say("hello")
    async with open_app() as user:
        for action in user.app.view.keymap.offered(user.app.context()):
            if action.slash and action.id not in ("quit", "demo", "demo_table", "editor"):
                await user.app.main.open_tab("room")
                user.app.do(action.id)
                await user.pilot.pause(0.05)
                while user.app.screen is not user.app.main:
                    await user.press("escape")
        await user.shows("● live")
