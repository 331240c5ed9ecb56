import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from coalition_tui import features
from coalition_tui.connection.endpoints import endpoint_for
from coalition_tui.local.home import Home
from coalition_tui.local.settings import load_settings
from coalition_tui.tui.app import CoalitionApp
from coalition_tui.tui.session.session import Session
from coalition_tui.tui.terminal.textual_internals import PasteParser
from tests.support.waiting import until

ESCAPE_KEY = "\x1b[27u"  # As a lone byte it would need a pause after it.
REPEAT_DELAY = 0.66
REPEAT_GAP = 0.04


class User:
    """Someone at the app, who knows only what is on the screen."""

    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot
        self._parser = PasteParser()

    async def sends(self, *inputs, raw=False):
        """What a terminal would write, through the parser and the driver that a terminal's input goes through."""
        for data in inputs:
            for message in self._parser.feed(ESCAPE_KEY if data == "\x1b" and not raw else data):
                self.app._driver.process_message(message)
            await asyncio.sleep(0)
        await self.pilot.pause()

    async def holds(self, data, repeats):
        """A key that stays down. Its repeats keep a keyboard's pace, however late a busy machine delivers them."""
        pressed_at = time.monotonic()
        for after in [0, *(REPEAT_DELAY + number * REPEAT_GAP for number in range(repeats))]:
            await asyncio.sleep(pressed_at + after - time.monotonic())
            for key in self._parser.feed(data):
                key.time = pressed_at + after
                self.app._driver.process_message(key)
        await self.pilot.pause()

    @property
    def lines(self):
        # Without the screens behind it, a window would be drawn on a blank, which Textual then keeps.
        update = self.app.screen._compositor.render_update(full=True, screen_stack=self.app._background_screens)
        return ["".join(strip.text for strip in row) for row in update.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def draft(self):
        return self.app.main.composer.text

    def where(self, text):
        return next((line.index(text), y) for y, line in enumerate(self.lines) if text in line)

    async def shows(self, *texts):
        await until(lambda: all(text in self.text for text in texts), why=lambda: f"{texts}\n{self.text}")

    async def hides(self, text):
        await until(lambda: text not in self.text, why=lambda: self.text)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def type(self, text):
        self.app.keyboard.type(text)
        await self.pilot.pause()

    async def enter(self, text):
        await self.type(text)
        await self.press("enter")

    async def click(self, text):
        await self.shows(text)
        x, y = self.where(text)
        await self.pilot.click(offset=(x + len(text) // 2, y))


@pytest.fixture
def open_app():
    @asynccontextmanager
    async def opened(room=None, size=(120, 40), **flags):
        home = Home.find()
        settings = load_settings(home, **flags)
        app = CoalitionApp(Session(home, settings, endpoint_for(home, settings), features.for_app, room))
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            await user.shows(" live")
            yield user

    return opened
