"""A program on a real pseudo-terminal, with pyte as the screen."""

import asyncio
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
from contextlib import contextmanager

import pyte

from tests.support.waiting import until

KEYS = {"enter": "\r", "esc": "\x1b", "tab": "\t", "down": "\x1b[B", "up": "\x1b[A", "right": "\x1b[C"}
KEYS |= {
    "f1": "\x1bOP",
    "f2": "\x1bOQ",
    "f3": "\x1bOR",
    "f4": "\x1bOS",
    "f5": "\x1b[15~",
    "f6": "\x1b[17~",
    "end": "\x1b[F",
}


def spawn(command, environment, columns, rows):
    """The process, and our end of its terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    base = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    sized = {name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES", *base)}
    process = subprocess.Popen(
        command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**sized, **base},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    return process, ours


class Screen(pyte.Screen):
    def report_device_status(self, *arguments, private=False):
        """pyte does not know the private forms of this, which Textual sends."""
        if not private:
            super().report_device_status(*arguments)

    def report_device_attributes(self, *arguments, **options):
        """The answer would be typed into the shell of a program that has ended meanwhile."""

    def select_graphic_rendition(self, *attributes, private=False):
        if not private:
            super().select_graphic_rendition(*attributes)


class Terminal:
    def __init__(self, machine, *command, size=(120, 40), **variables):
        assignments = [f"{name}={value}" for name, value in variables.items()]
        self.process, self.fd = spawn(["env", *assignments, *map(str, command)], machine.environment(), *size)
        machine.adopt(self.process)
        self.screen, self.raw = Screen(*size), bytearray()
        self.screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self.screen)
        asyncio.get_running_loop().add_reader(self.fd, self._read)

    def _read(self, most=1 << 16):
        try:
            data = os.read(self.fd, most)
        except OSError:
            asyncio.get_running_loop().remove_reader(self.fd)
            return
        self.raw += data
        # pyte would print the end of the kitty keyboard codes as text.
        self._stream.feed(data.replace(b"\x1b[>", b"\x1b[?").replace(b"\x1b[<", b"\x1b[?"))

    @contextmanager
    def stalled(self):
        """As a slow link is: what the program writes backs up."""
        loop = asyncio.get_running_loop()
        loop.remove_reader(self.fd)
        yield
        loop.add_reader(self.fd, self._read)

    async def trickles_until(self, text):
        """While it is stalled, let through little more than it takes to show that."""

        def is_shown():
            if select.select([self.fd], [], [], 0)[0]:
                self._read(most=500)
            return text in self.text

        await until(is_shown, why=lambda: self.text)

    @property
    def text(self):
        buffer, screen = self.screen.buffer, self.screen
        return "\n".join("".join(buffer[y][x].data for x in range(screen.columns)) for y in range(screen.lines))

    def type(self, text):
        os.write(self.fd, text.encode())

    async def press(self, *keys):
        """With a finger's pause after each: a burst would be a paste, and a lone Esc needs time to be one."""
        for key in keys:
            self.type(chr(ord(key[1]) & 31) if len(key) == 2 and key[0] == "^" else KEYS.get(key, key))
            await asyncio.sleep(0.25 if key == "esc" else 0.08)

    async def shows(self, *texts):
        await until(lambda: all(text in self.text for text in texts), why=lambda: f"{texts}\n{self.text}")

    async def hides(self, text):
        await until(lambda: text not in self.text, why=lambda: self.text)

    async def exits(self):
        await until(lambda: self.process.poll() is not None, why=lambda: self.text)
        await until(self._drained)
        return self.process.returncode

    def _drained(self):
        before = len(self.raw)
        self._read()
        return len(self.raw) == before

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
