"""`coalition web` in a real Chromium."""

import json
import re

import httpx
import pyte
import pytest
from playwright.async_api import async_playwright
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from tests.support.repositories import sh
from tests.support.system import program
from tests.support.terminal import Screen
from tests.support.waiting import until

pytestmark = pytest.mark.system
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP = {"viewport": {"width": 1100, "height": 700}, "permissions": ["clipboard-read", "clipboard-write"]}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True, "device_scale_factor": 3}


class ToolContext:
    """A page, and what its terminal shows."""

    def __init__(self, page):
        self.page = page
        self.requested = []
        self.screen = Screen(80, 24)
        page.on("request", lambda request: self.requested.append(request.url))
        page.on("websocket", self._follow)

    def _follow(self, socket):
        self.screen = Screen(*map(int, re.search(r"width=(\d+)&height=(\d+)", socket.url).groups()))
        stream = pyte.ByteStream(self.screen)
        socket.on("framereceived", lambda data: isinstance(data, bytes) and stream.feed(data))
        socket.on("framesent", self._notice_a_resize)

    def _notice_a_resize(self, sent):
        match json.loads(sent):
            case ["resize", size]:
                self.screen.resize(size["height"], size["width"])

    @property
    def text(self):
        return "\n".join(self.screen.display)

    async def shows(self, *texts):
        await until(lambda: all(text in self.text for text in texts), why=lambda: self.text)

    async def point_of(self, text, offset=0.5):
        await self.shows(text)
        row, line = next((row, line) for row, line in enumerate(self.screen.display) if text in line)
        box = await self.page.locator(".xterm-screen").bounding_box()
        x = (line.index(text) + offset) / self.screen.columns
        return box["x"] + box["width"] * x, box["y"] + box["height"] * (row + 0.5) / self.screen.lines

    async def enter(self, text):
        await self.page.keyboard.type(text, delay=30)
        await self.page.keyboard.press("Enter")


class Web:
    def __init__(self, server, browser):
        self.server = server
        self.browser = browser

    def addresses(self):
        return re.findall(r"http://\S+", self.server.output.read_text())

    async def visit(self, device=DESKTOP):
        visit = ToolContext(await (await self.browser.new_context(**device)).new_page())
        await visit.page.goto((await until(self.addresses))[-1])
        await visit.shows("live")
        return visit


@pytest.fixture
async def web(machine, sam):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield Web(machine.start("web"), browser)
        await browser.close()


async def test_typing_pasting_and_a_click_arrive(web, sam, writer):
    visit = await web.visit()
    await visit.page.evaluate("navigator.clipboard.writeText('pasted\\nlines')")
    await visit.page.keyboard.type("typed", delay=30)
    await visit.page.keyboard.press("Shift+Enter")
    await visit.page.keyboard.press("Control+v")
    await visit.shows("lines")
    await visit.page.keyboard.press("Enter")
    assert await until(sam.texts) == ["typed\npasted\nlines"]
    await visit.page.mouse.click(*await visit.point_of(" like"))
    await visit.shows("like: sam")


async def test_a_mouse_selection_is_copied(web, writer):
    await writer.say("take these words along")
    visit = await web.visit()
    await visit.page.mouse.move(*await visit.point_of("these"))
    await visit.page.mouse.down()
    await visit.page.mouse.move(*await visit.point_of("words", 4.5), steps=4)
    await visit.page.mouse.up()
    await visit.shows("Copied.")
    assert (await until(lambda: visit.page.evaluate("navigator.clipboard.readText()"))).startswith("these word")


async def test_only_keys_that_arrive_are_shown_and_the_demo_works(web):
    visit = await web.visit()
    await visit.shows("/demo starts a demo")
    assert not re.search(r"\^[ntq]", visit.text)
    await visit.enter("/file /etc/hosts")
    await visit.shows("/file is not available here")
    await visit.page.keyboard.press("Control+u")
    await visit.enter("/demo")
    await visit.shows("example agents are starting")


async def test_the_composer_stays_on_screen_through_resizes(web):
    visit = await web.visit()
    for height in (500, 800):
        rows = visit.screen.lines
        await visit.page.set_viewport_size({"width": 900, "height": height})
        await until(lambda rows=rows: visit.screen.lines != rows and "f1 help" in visit.screen.display[-1])
        box = await visit.page.locator(".xterm-screen").bounding_box()
        assert height - 30 < box["y"] + box["height"] <= height


async def test_a_phone_gets_the_narrow_layout_and_scrolls_by_touch(web, sam, tmp_path):
    for number in range(40):
        await sam.say(f"note {number}")
    visit = await web.visit(PHONE)
    await visit.shows("note 39")
    assert 40 <= visit.screen.columns < 50
    touch = await visit.page.context.new_cdp_session(visit.page)
    for kind, y in [("touchStart", 100), *(("touchMove", y) for y in range(130, 600, 30))]:
        await touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}]})
    await touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    await visit.shows("note 22", "↓ newest")
    await visit.page.touchscreen.tap(*await visit.point_of("↓ newest"))
    await visit.shows("note 39")
    await visit.page.screenshot(path=tmp_path / "phone.png")


async def test_after_the_app_has_ended_a_button_opens_it_again(web):
    visit = await web.visit()
    await visit.enter("/quit")
    ended = visit.screen
    await visit.page.get_by_role("button", name="Open it again").click()
    await until(lambda: visit.screen is not ended and "live" in visit.text)


async def test_a_closed_browser_gets_back_in_only_by_a_new_address_from_the_terminal(web):
    first = await web.visit()
    (address,) = web.addresses()
    site = address.partition("/?")[0]
    assert all(url.startswith((site, "data:", "blob:")) for url in first.requested)
    (cookie,) = await first.page.context.cookies()
    with_cookie = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    for origin, headers in [(site, {}), ("https://evil.example", with_cookie), (site, with_cookie)]:
        with pytest.raises(InvalidStatus, match="403"):
            await connect(f"ws{site[4:]}/socket", origin=origin, additional_headers=headers)
    await first.page.context.close()

    async with httpx.AsyncClient() as visitor:
        refusals = [await visitor.get(url) for url in (address, site, f"{site}/page.js", f"{site}/?once=")]
        assert {refusal.status_code for refusal in refusals} == {403}
        assert "A new one now stands in the terminal" in refusals[0].text
        await until(lambda: web.addresses()[-1] != address)
        await web.visit()
        assert (await visitor.get(site, headers=with_cookie)).status_code == 403


async def test_work_is_reviewed_and_landed(web, sam, start_agent, shop):
    sh(shop, "echo heard.jsonl > .git/info/exclude")
    bot = await start_agent("--worktree", folder=shop)
    await sam.say("run:sed+-i+s/^20$/twenty/+cart.txt say:done")
    await bot.says("done")
    visit = await web.visit()
    await visit.enter("/review")
    await visit.shows("+ twenty")
    await visit.page.keyboard.press("l")
    await visit.shows("Land")
    await visit.page.keyboard.press("Control+y")
    await until(lambda: "twenty" in sh(shop, "git show main:cart.txt"), why=lambda: visit.text)


async def test_the_usual_keys_of_a_text_field_work(web, sam, start_agent):
    bot = await start_agent()
    await sam.say("gate")
    await bot.becomes("working")
    visit = await web.visit()
    await visit.page.keyboard.type("keep this wrong", delay=30)
    for key in ("Control+Backspace", "Control+a", "Control+x"):
        await visit.page.keyboard.press(key)
    assert await until(lambda: visit.page.evaluate("navigator.clipboard.readText()")) == "keep this "
    assert (await bot.standing())["state"] == "working"


@pytest.mark.parametrize("keys", [["F10"], ["F5"]])
async def test_a_cards_text_can_be_selected(web, sam, start_agent, keys):
    bot = await start_agent()
    await sam.say("ask:remove+those+files")
    await bot.request()
    visit = await web.visit()
    await visit.shows("opens the request")
    await visit.page.keyboard.press(*keys)
    await visit.shows("esc close" if keys == ["F10"] else "Arguments")
    words = "│ remove" if keys == ["F10"] else "Arguments"
    await visit.page.mouse.move(*await visit.point_of(words))
    await visit.page.mouse.down()
    await visit.page.mouse.move(*await visit.point_of(words, 7.5), steps=4)
    await visit.page.mouse.up()
    assert words[2:6] in await until(lambda: visit.page.evaluate("navigator.clipboard.readText()"))


@pytest.mark.parametrize("how", ["reload", "dropped link", "second sign-in"])
async def test_a_draft_is_there_again(web, how):
    visit = await web.visit()
    await visit.page.keyboard.type("half a thought", delay=30)
    await visit.shows("half a thought")
    if how == "second sign-in":
        known = len(web.addresses())
        await (await (await web.browser.new_context()).new_page()).goto(visit.page.url)
        await until(lambda: len(web.addresses()) > known)
        visit = await web.visit()
    elif how == "dropped link":
        await visit.page.evaluate("WebSocket.prototype.send = () => {}")  # To the server the page has gone silent.
        address = visit.page.url
        visit = ToolContext(await visit.page.context.new_page())
        await visit.page.goto(address)
    else:
        visit.screen.reset()
        await visit.page.reload()
    await visit.shows("live", "half a thought")


async def test_a_reload_keeps_the_room_and_brings_the_demos_agents_back(web, sam):
    visit = await web.visit()
    await visit.enter("/demo")
    await visit.shows("demo-tester idle")
    visit.screen.reset()
    await visit.page.reload()
    await visit.shows("example agents are starting")
    await visit.shows("demo-tester idle")
    assert [room["id"] for room in (await sam.ok("GET", "/v1/rooms"))["rooms"]].count("demo-2") == 0


async def test_paging_quickly_to_the_end_reads_everything(web, sam, writer):
    await sam.settings(loop_guard=0)
    for number in range(45):
        await writer.say(f"note {number}")
    visit = await web.visit()
    await visit.shows("new messages")
    await visit.page.keyboard.press("F8")
    await visit.shows("note 0")
    for _ in range(8):
        await visit.page.keyboard.press("PageDown")

    async def is_all_read():
        return not (await sam.ok("GET", "/v1/rooms"))["rooms"][0]["unread"]

    await until(is_all_read, why=lambda: visit.text)


async def test_on_a_phone_reactions_stay_and_a_button_breaks_the_line(web, sam, writer):
    await writer.say("hello")
    visit = await web.visit(PHONE)
    await visit.page.touchscreen.tap(*await visit.point_of("like"))
    await visit.shows("like ×1", "love", "fire", "ok")
    await visit.page.keyboard.type("one", delay=30)
    await visit.page.tap("text=new line")
    await visit.enter("two")
    assert await until(lambda: sam.texts("sam")) == ["one\ntwo"]


async def test_the_signed_out_page_fits_a_phone(web):
    visit = await web.visit()
    page = await (await web.browser.new_context(**PHONE)).new_page()
    await page.goto(visit.page.url)
    assert await page.evaluate("innerWidth") == PHONE["viewport"]["width"]
