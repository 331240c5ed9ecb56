import re

import httpx
import pytest
from playwright.async_api import async_playwright
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from tests.support.processes import COALITION
from tests.support.system import program
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.system
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


async def test_typing_and_an_ack_in_the_browser_arrive_in_a_terminal(machine, sam, writer, tmp_path):
    chromium, server, terminal = program("chromium"), machine.start("web"), Terminal(machine, COALITION)
    address = (await until(lambda: re.search(r"http://\S+", server.output.read_text())))[0]
    site, requested = address.partition("/?")[0], []
    await writer.say("ready?")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = await browser.new_page(viewport={"width": 1100, "height": 700})
        page.on("request", lambda request: requested.append(request.url))
        frames = bytearray()
        page.on(
            "websocket",
            lambda socket: socket.on(
                "framereceived", lambda data: frames.extend(data if isinstance(data, bytes) else b"")
            ),
        )
        await page.goto(address)
        await until(lambda: b"ready?" in frames)
        await page.keyboard.type("from the browser", delay=30)
        await page.keyboard.press("Enter")
        await terminal.shows("▌ from the browser")
        # The reactions are the fifth line from the bottom, and ack is their first button.
        box = await page.locator(".xterm-screen").bounding_box()
        rows = max(map(int, re.findall(rb"\x1b\[(\d+);\d+H", frames)))
        await page.mouse.click(box["x"] + 15 * 9, box["y"] + box["height"] * (rows - 4.5) / rows)
        await terminal.shows("ack: sam (person)")
        await page.keyboard.type("/editor", delay=30)
        await page.keyboard.press("Enter")
        await until(lambda: b"/editor is not available here" in frames)
        await page.screenshot(path=tmp_path / "browser.png")
        (cookie,) = await page.context.cookies()
        await browser.close()
    assert all(url.startswith((site, "data:", "blob:")) for url in requested)
    async with httpx.AsyncClient() as visitor:
        for url in (address, site, f"{site}/static/js/textual.js", f"{site}/?once="):
            assert (await visitor.get(url)).status_code == 403
    with_cookie = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    for origin, headers in [(site, {}), ("https://evil.example", with_cookie), (site, with_cookie)]:
        with pytest.raises(InvalidStatus, match="403"):
            await connect(f"ws{site[4:]}/socket", origin=origin, additional_headers=headers)
