"""Reading lines, and asking an action's questions in them."""

import asyncio
import io
import re
import sys
import threading
from collections.abc import Sequence
from typing import Any, TypeVar

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import clean, one_line
from coalition_tui.tui.questions import CONFIRM, Box, Field, Form, Picker, Question, Reader, Values

T = TypeVar("T")

WIDTH = 100
_YES = "/yes"


def say(text: str) -> None:
    print(text, flush=True)


def _is_for_the_app(line: str | None) -> bool:
    return line is None or re.fullmatch(r"/[a-z-]+( .*)?", line) is not None


def _word_for(key: str, label: str) -> str:
    """What takes Ctrl in the app takes a slash here, so that it is as hard to type by accident."""
    if key == CONFIRM:
        return _YES
    if re.fullmatch(r"ctrl\+.*|f\d+", key):
        return f"/{label.split()[0].lower()}"
    return key


class _Abandoned(Exception):
    """The person has left a question unanswered."""


class Console:
    """A line that does not answer the open question closes it. It is never posted, but a /command is still run."""

    def __init__(self) -> None:
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._put_back: list[str | None] = []

    def start(self) -> None:
        loop = asyncio.get_running_loop()

        def pump() -> None:
            for line in io.FileIO(sys.stdin.fileno(), closefd=False):  # Unbuffered, so it holds no lock at exit.
                text = line.decode(sys.stdin.encoding, "replace").rstrip("\r\n")
                loop.call_soon_threadsafe(self._lines.put_nowait, text)
            loop.call_soon_threadsafe(self._lines.put_nowait, None)

        threading.Thread(target=pump, daemon=True).start()

    async def read(self) -> str | None:
        """None at the end of the input."""
        if self._put_back:
            return self._put_back.pop()
        return await self._lines.get()

    def end_input(self) -> None:
        self._put_back.append(None)

    async def ask(self, question: Question[T]) -> T | None:
        answer: Any
        match question:
            case Picker():
                answer = await self._pick(question)
            case Reader():
                answer = await self._read_out(question)
            case Form():
                answer = await self._fill_in(question)
            case _:
                raise CoalitionError("no_terminal", "That needs the full-screen app.")
        found: T | None = answer
        return found

    async def _choose(self, answers: dict[str, T]) -> T | None:
        line = await self.read()
        if line is not None and line.strip() in answers:
            return answers[line.strip()]
        if _is_for_the_app(line):
            self._put_back.append(line)
        else:
            say("That is none of the choices, so nothing was done or sent.")
        return None

    async def _pick(self, picker: Picker[T]) -> T | None:
        if callable(picker.choices):
            query = picker.query or await self._words_for(picker.title)
            if not query:
                return None
            choices = list(await picker.choices(query))
        else:
            choices = [choice for choice in picker.choices if picker.query.lower() in choice.label.lower()]
        if not choices:
            say(picker.empty)
            return None
        say(f"{one_line(picker.title).removesuffix('?')}. Type a number to choose.")
        for number, choice in enumerate(choices, 1):
            say(one_line(f"{number}. {choice.label}{f' ({choice.aside})' if choice.aside else ''}"))
        return await self._choose({str(number): choice.value for number, choice in enumerate(choices, 1)})

    async def _words_for(self, title: str) -> str:
        try:
            return await self._answer(f"{title}:")
        except _Abandoned:
            return ""

    async def _read_out(self, reader: Reader) -> str | None:
        say(one_line(reader.title))
        say(clean(reader.body) if isinstance(reader.body, str) else "\n".join(row.text for row in reader.lines(WIDTH)))
        typed = {_word_for(key, label): key for key, label in reader.keys.items()}
        if not typed:
            return None
        labels = {word: one_line(reader.keys[key]) for word, key in typed.items()}
        say(
            "Type "
            + ", or ".join(word if word == f"/{label}" else f"{word} ({label})" for word, label in labels.items())
        )
        return await self._choose(typed)

    async def _fill_in(self, form: Form) -> bool | None:
        say(f"{one_line(form.title)}. An empty line keeps what is in brackets; a /command cancels.")
        if form.decline:
            say("/deny declines to answer.")
        if form.note:
            say(clean(form.note))
        try:
            is_a_question = form.decline is not None
            values: Values = {
                field.name: await self._value_of(field, is_a_question=is_a_question) for field in form.fields
            }
        except _Abandoned:
            return None
        if form.careful and not await self._is_confirmed(form.verb):
            return None
        try:
            await form.submit(values | {"anyway": False})
        except CoalitionError as error:
            if error.code != "stopped":
                raise
            say(one_line(error.message))
            if not await self._is_confirmed("send it anyway"):
                return None
            await form.submit(values | {"anyway": True})
        return True

    async def _is_confirmed(self, verb: str) -> bool:
        say(f"Type {_YES} to {verb}.")
        return await self._choose({_YES: True}) is not None

    async def _value_of(self, field: Field, *, is_a_question: bool) -> str | list[str]:
        if field.boxes is not None and (field.picks_one or is_a_question):
            return await self._picked(field.label, field.boxes, picks_one=field.picks_one)
        if field.boxes is not None:
            return [box.value for box in field.boxes if await self._is_ticked(box.label, box.ticked)]
        if not field.many_lines:
            return await self._answer(f"{field.label} [{field.value}]:") or field.value
        lines = [await self._answer(f"{field.label}; end with an empty line [{field.value}]:")]
        while lines[-1]:
            lines.append(await self._answer(None))
        return "\n".join(lines).strip() or field.value

    async def _picked(self, label: str, boxes: Sequence[Box], *, picks_one: bool) -> list[str]:
        by_number = {str(number): box for number, box in enumerate(boxes, 1)}
        by_word = {box.value.casefold(): box for box in boxes} | by_number
        usual = " ".join(number for number, box in by_number.items() if box.ticked)
        say("\n".join([clean(label), *(one_line(f"{number}. {box.label}") for number, box in by_number.items())]))
        prompt = "Its number" if picks_one else "Their numbers"
        while True:
            typed = (await self._answer(f"{prompt} [{usual or 'none'}]:") or usual).casefold()
            words = [typed] if typed in by_word else typed.replace(",", " ").split()
            if all(word in by_word for word in words) and not (picks_one and len(words) > 1):
                return [by_word[word].value for word in words]
            say("That is none of the numbers.")

    async def _is_ticked(self, label: str, ticked: bool) -> bool:
        answers = {"": ticked, "y": True, "yes": True, "n": False, "no": False}
        while True:
            typed = await self._answer(f"{label}, yes or no [{'yes' if ticked else 'no'}]:")
            if typed.lower() in answers:
                return answers[typed.lower()]
            say("Type yes or no.")

    async def _answer(self, prompt: str | None) -> str:
        if prompt:
            say(clean(prompt))
        line = await self.read()
        if line is None or _is_for_the_app(line):
            self._put_back.append(line)
            raise _Abandoned
        return line.strip()
