"""What people do by accident erases nothing, and lands where they meant it."""

import asyncio

import pytest
from textual import events

from coalition_tui.tui.dialogs.picker import PickerDialog
from coalition_tui.tui.questions import Reader
from coalition_tui.tui.tabs.room import message_lines
from tests.support import mouse
from tests.support.waiting import until

pytestmark = pytest.mark.system


async def test_a_double_click_copies_the_word(sam, writer, open_app):
    await writer.say("東京 see src/cart.py now")
    async with open_app() as user:
        await user.shows("cart.py")
        x, y = user.where("cart.py")
        await user.sends(mouse.click((x, y)), mouse.click((x, y)))
        await until(lambda: user.app.clipboard == "src/cart.py")


async def test_a_drag_across_two_messages_copies_both(sam, writer, open_app):
    await writer.say("the first is a long one")
    await writer.say("second")
    async with open_app() as user:
        await user.shows("second")
        start, (_, last_row) = user.where("long one"), user.where("second")
        await user.sends(mouse.point(start))
        await user.sends(*mouse.drag(start, (50, start[1] + 1), (60, last_row)))
        await until(lambda: user.app.clipboard.startswith("long one\n") and user.app.clipboard.endswith("\nsecond"))


@pytest.mark.parametrize("clicked", ["keep this", " like "])
async def test_typing_after_a_click_goes_to_the_composer(sam, open_app, clicked):
    await sam.say("keep this")
    async with open_app() as user:
        await user.shows("keep this")
        await user.sends(mouse.click(user.where(clicked)))
        await user.sends(*"do you have")
        await until(lambda: user.draft == "do you have")


async def test_a_double_click_does_not_answer_the_window_that_it_opens(sam, writer, open_app):
    async with open_app() as user:
        await user.shows("writer your agent")
        place = user.where("your agent")
        await user.sends(mouse.click(place))
        await user.shows("Mention @writer")
        user.app.CLICK_CHAIN_TIME_THRESHOLD = 60  # However slow this machine is.
        await user.sends(mouse.click(place))
        assert "Mention @writer" in user.text


@pytest.mark.parametrize(
    "asks", [["\x1b", "d"], [*"/archive", "\r"], [*"/leave", "\r"]], ids=["delete", "archive", "leave"]
)
async def test_an_action_keeps_the_room_in_which_it_began(sam, open_app, asks):
    ann = await sam.add("ann", "human", role="owner")
    hers = await ann.new_room("hers")
    await hers.add("sam", "human", role="owner")
    await hers.ok("PATCH", "/me", {"status": "so that the seqs are the same"})
    assert (await sam.say("in the lobby"))["seq"] == (await hers.say("in her room"))["seq"]
    before = await sam.events()
    async with open_app("hers") as user:
        await user.shows("in her room")
        await until(lambda: len(user.app.session.personal.rooms) == 2)
        await user.sends(*asks)
        await user.shows("^y")
        await hers.ok("DELETE", "/members/sam")
        user.app.session.switch("lobby")
        await until(lambda: user.app.session.live and user.app.session.live.room.id == "lobby")
        await user.press("ctrl+y")
        await user.hides("^y")
        await user.shows("No room 'hers'")
    assert await sam.events() == before


async def test_a_reaction_lands_on_the_marked_message_though_a_newer_one_arrives(sam, writer, open_app):
    await writer.say("first")
    async with open_app() as user:
        await user.shows("›  writer")
        chip = user.where(" like ")
        await user.sends(mouse.point(chip))
        await writer.say("second")
        await user.shows("second")
        assert user.where("›  writer")[1] == user.where("first")[1] - 1
        await user.sends(mouse.click(chip))
        await user.shows("like 1")
    assert [message["reacted"] for message in await sam.messages()] == [{"like": ["sam"]}, {}]


async def test_the_cursor_keeps_its_message_in_a_flood(sam, writer, open_app):
    await writer.say("first")
    async with open_app(size=(80, 24)) as user:
        await user.shows("first")
        await user.press("escape")
        for number in range(12):
            await writer.say(f"more {number}")
        await until(lambda: len(user.app.session.live.messages) == 13)
        await user.shows("↓")
        await user.press("1")
        await user.shows("like 1")
    assert (await sam.messages())[0]["reacted"] == {"like": ["sam"]}


async def test_a_second_app_leaves_the_first_ones_draft_alone(sam, open_app):
    async with open_app() as first:
        await first.type("half a thought")
        async with open_app() as second:
            await second.enter("sent from the second")
            await second.type("and more")
    async with open_app() as user:
        assert sorted(user.draft.split("\n")) == ["and more", "half a thought"]


async def test_a_draft_keeps_its_reply_target(sam, writer, open_app):
    question = await writer.say("shall I?")
    async with open_app() as user:
        await user.shows("shall I?")
        await user.press("escape", "r")
        await user.type("yes")
    async with open_app() as user:
        await user.shows("Reply to writer: shall I?")
        await user.press("enter")
        await until(lambda: sam.texts("sam"))
    assert (await sam.messages())[-1]["reply_to"] == question["seq"]


async def test_deleting_a_message_drops_only_itself_from_the_input_history(sam, writer, open_app):
    async with open_app() as user:
        await user.enter("look at the token")
        await user.enter("ok")
        await until(lambda: len(user.app.session.live.messages) == 2)
        await user.press("escape", "d", "ctrl+y")
        await user.shows("(deleted)")
        await until(lambda: "ok" not in user.app.session.files.history())
        await user.press("escape", "up")
        assert user.draft == "look at the token"


@pytest.mark.parametrize("piece", [1, 4, 1000])
async def test_a_paste_through_tmuxs_extended_keys_keeps_its_lines(sam, open_app, piece):
    pasted = "\x1b[200~one\x1b[106;5utwo\x1b[27;5;106~three\x1b[27;5;105~\x1b[31mred\x1b[201~"
    async with open_app() as user:
        chunks = [pasted[at : at + piece] for at in range(1, len(pasted), piece)]
        await user.sends(pasted[0] + chunks[0], *(chunk for chunk in chunks[1:]), raw=True)
        await until(lambda: user.draft == "one\ntwo\nthree\t\x1b[31mred", why=lambda: repr(user.draft))


@pytest.mark.parametrize("key", ["\x1b[27;5;106~", "\x1b[27;2;13~"], ids=["ctrl+j", "shift+enter"])
async def test_tmuxs_extended_keys_break_the_line(sam, open_app, key):
    async with open_app() as user:
        await user.sends("a", key, "b")
        await until(lambda: user.draft == "a\nb", why=lambda: repr(user.draft))


@pytest.mark.parametrize("opens", ["", "/topic\r"], ids=["composer", "form"])
async def test_a_paste_too_long_for_its_box_can_be_undone(sam, open_app, opens):
    async with open_app() as user:
        await user.sends(*opens)
        await user.shows("^s" if opens else "Steer the room")
        await user.type("kept")
        await user.sends("\x1b[200~" + "pasted\n" * 40 + "\x1b[201~")
        await until(lambda: user.app.focused.show_vertical_scrollbar)
        await user.press("ctrl+z")
        await user.type(" going")
        await user.shows("kept going")


async def test_redo_in_a_form_does_not_save_it(sam, open_app):
    async with open_app() as user:
        await user.enter("/topic")
        await user.shows("^s save")
        await user.type("Mend the cart")
        await user.press("ctrl+z")
        await user.hides("the cart")
        await user.press("ctrl+y")
        await user.shows("Mend the cart", "^s save")


@pytest.mark.parametrize("pane", ["transcript", "calls"])
async def test_a_click_that_a_resize_has_overtaken_hits_no_row(sam, open_app, pane):
    async with open_app() as user:
        widget = getattr(user.app.main, pane)
        x, y = widget.content_region.offset
        # Where the pane was, this was its border. Where it is now, it is its first row.
        widget.post_message(events.Click(widget, 2, 0, 0, 0, 1, False, False, False, screen_x=x, screen_y=y))
        await user.sends(*"still here", "\r")
        await user.shows("▌ still here")


async def test_steering_for_a_mistyped_name_is_asked_about_first(sam, writer, open_app):
    await sam.add("critic")
    async with open_app() as user:
        await user.shows("critic")
        await user.enter("@wrtier delete the branch")
        await user.shows("Send it like this?")
        await user.press("enter", "y", "ctrl+r")
        await until(lambda: user.draft == "@writer delete the branch")
        assert await sam.texts() == []
        await user.press("enter")
        await user.shows("waiting for writer")
        assert "writer, critic" not in user.text


async def test_steering_for_nobody_says_so_under_it(sam, writer, open_app):
    async with open_app() as user:
        await user.enter("@nobody hello")
        await user.click("^y send it as it is")
        await user.shows("wakes nobody: it is for a name")
        assert "waiting for" not in user.text


async def test_a_bug_in_drawing_one_message_is_shown_in_its_place(sam, writer, open_app, home, monkeypatch):
    render = message_lines.body
    monkeypatch.setattr(message_lines, "body", lambda text, *more: 1 / 0 if "bad" in text else render(text, *more))
    await writer.say("a **bad** one")
    await writer.say("a **good** one")
    async with open_app() as user:
        await user.shows("ZeroDivisionError", "a **bad** one", "a good one")
    log = home / "logs/app.log"
    assert log.read_text().count("ZeroDivisionError") == 1
    log.unlink()


async def test_a_bug_in_an_action_is_shown_and_the_app_goes_on(sam, open_app, home, monkeypatch):
    async with open_app() as user:
        monkeypatch.setattr(user.app.theming, "use", lambda name: 1 / 0)
        await user.enter("/theme light")
        await user.shows("That failed because of a bug")
        await user.press("ctrl+u")
        await user.enter("still here")
        await user.shows("▌ still here")
    (home / "logs/app.log").unlink()


async def test_a_bug_in_a_windows_key_is_shown_and_the_app_goes_on(sam, open_app, home, monkeypatch):
    monkeypatch.setattr(PickerDialog, "action_choose", lambda _: 1 / 0)
    async with open_app() as user:
        await user.press("ctrl+p", "enter")
        await user.shows("a bug in Coalition (ZeroDivisionError)")
        await user.press("escape")
        await user.hides("Commands")
    (home / "logs/app.log").unlink()


@pytest.mark.parametrize("key", ["\x1b[5~", "\x1b[6~"], ids=["page up", "page down"])
async def test_a_list_can_be_paged_before_it_has_been_laid_out(sam, open_app, key):
    async with open_app() as user:
        await user.sends("\x10", *"zzzz")
        await user.shows("Nothing matches.")
        await user.sends("\x15" + key)
        await user.shows("Commands")
        await user.hides("Nothing matches.")


async def test_page_down_and_page_up_move_through_a_list_and_stop_at_its_ends(sam, open_app):
    for number in range(30):
        await sam.new_room(f"room-{number:02}")
    async with open_app() as user:
        await until(lambda: len(user.app.session.personal.rooms) == 31)
        await user.press("ctrl+k", "pageup", "pagedown", "pagedown", "pagedown")
        await user.shows("New room…")
        await user.press("pageup", "enter")
        # A page is 20 rows. The last two rows are the open room and "New room…".
        await until(lambda: user.app.session.room_id == "room-11")


async def test_words_for_a_room_that_was_purged_go_to_no_other(sam, open_app):
    await sam.new_room("plans")
    async with open_app(room="plans") as user:
        await sam.ok("DELETE", "/v1/host/rooms/plans")
        await user.shows("You were removed from plans, or it was purged")
        await user.enter("meant for plans")
        await user.shows("Not sent")
        await user.press("ctrl+k")
        await user.shows("lobby")
    assert await sam.texts() == []


async def test_leaving_a_room_opens_another(sam, open_app):
    await (await (await sam.add("ann", "human")).new_room("hers")).add("sam", "human")
    await sam.say("in the lobby")
    async with open_app("hers") as user:
        await until(lambda: len(user.app.session.personal.rooms) == 2)
        await user.enter("/leave")
        await user.shows("^y")
        await user.press("ctrl+y")
        await user.shows("in the lobby")


@pytest.mark.parametrize("gesture", ["wheel", "point at a reaction", "click", "double-click"])
async def test_the_mouse_finds_nothing_of_the_last_room_while_the_next_one_opens(sam, writer, open_app, gesture):
    await sam.ok("POST", "/v1/rooms", {"id": "other", "topic": "The next one"})
    await sam.settings(loop_guard=0)
    for number in range(30):
        await writer.say(f"line {number}")
    async with open_app() as user:
        await user.shows("line 29", " like ")
        line = user.where("line 29")
        inputs = {
            "wheel": [mouse.wheel(line, up=True)],
            "point at a reaction": [mouse.point(user.where(" like ")), mouse.point(line)],
            "click": [mouse.click(line), mouse.click(user.where("line 28"))],
            "double-click": [mouse.click(line)],
        }
        await user.type("/room other")
        await user.sends("\r", *inputs[gesture] * 20)
        await user.shows("The next one")
        assert "line 29" not in user.text


async def test_a_key_of_an_earlier_window_answers_no_later_one(sam, open_app):
    await sam.say("mine, to keep")
    async with open_app() as user:
        earlier = asyncio.create_task(user.app.ask(Reader("Earlier", "", {"b": "send back"})))
        await user.shows("b send back")
        await user.press("b")
        assert await earlier == "b"
        await user.press("escape", "d")
        await user.shows("Delete this message?")
        await user.press("b")
        assert "Delete this message?" in user.text
