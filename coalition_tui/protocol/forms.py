"""The fields of an agent's question, and checking an answer against them."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field
from pydantic_core import SchemaError, SchemaValidator, core_schema

from coalition_tui.protocol.choices import MOST_CHOICES, Choice, Words, chosen, listed
from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.protocol.shape import Shape, at_most, unless_empty
from coalition_tui.protocol.text import one_line

MOST_FIELDS = 40
YES_OR_NO = [Choice(value="true", name="Yes"), Choice(value="false", name="No")]
_TAKES = {
    "one": "one of these",
    "several": "any of these",
    "boolean": "yes or no",
    "text": "any text",
    "integer": "a whole number",
    "number": "a number",
}

Typed = Words | Annotated[list[Words], at_most(MOST_CHOICES)]
"""What a person gave for one field."""
Value = str | list[str] | int | float | bool


class FormField(Shape):
    """One thing that a question asks for."""

    name: Words
    kind: Literal["one", "several", "boolean", "text", "integer", "number"]
    title: Words = ""
    description: Words = ""
    choices: Annotated[list[Choice], at_most(MOST_CHOICES)] = []
    required: bool = False
    default: Annotated[Typed, unless_empty()] = ""
    least: Annotated[float | None, Field(description="Of a number, a text's length, or how many are picked")] = None
    most: float | None = None
    pattern: Annotated[Words, unless_empty()] = ""

    @property
    def label(self) -> str:
        return ": ".join(filter(None, dict.fromkeys([self.title, self.description]))) or self.name

    @property
    def takes(self) -> str:
        """What can be given, in words."""
        if self.required:
            return f"{_TAKES[self.kind]}, required"
        return _TAKES[self.kind]

    def value_for(self, typed: Typed) -> Value | None:
        """None for a field that is left empty. It raises for a value that is not offered."""
        words = [typed] if isinstance(typed, str) else typed
        words = [word for word in words if word.strip()]
        if not words and self.required:
            raise self._refusal("needs an answer")
        if not words:
            return None
        if self.kind == "several":
            return self._several(words)
        if len(words) > 1:
            raise self._refusal("takes one value")
        match self.kind:
            case "one":
                return self._choice(words[0])
            case "boolean":
                return self._choice(words[0]) == "true"
            case "text":
                return self._text(words[0])
        return self._number(words[0])

    def _refusal(self, problem: str) -> CoalitionError:
        return CoalitionError("invalid", f"{one_line(self.name, 64)} ({one_line(self.label, 64)}) {problem}.")

    def _choice(self, word: str) -> str:
        if choice := chosen(self.choices, word):
            return choice.value
        raise self._refusal(f"does not offer {quoted(word)}. Pick from: {listed(self.choices, word)}")

    def _several(self, words: Sequence[str]) -> list[str]:
        picked = []
        for word in words:
            is_one_choice = chosen(self.choices, word) is not None
            picked += [word] if is_one_choice else word.split(",")
        values = list(dict.fromkeys(map(self._choice, picked)))
        self._check_range(len(values), " choices")
        return values

    def _text(self, text: str) -> str:
        self._check_range(len(text), " characters")
        if self.pattern and not _matches(self.pattern, text):
            raise self._refusal(f"must match {quoted(self.pattern)}")
        return text

    def _number(self, word: str) -> int | float:
        number = math.nan
        with suppress(ValueError):
            number = int(word) if self.kind == "integer" else float(word)
        if not abs(number) < 1e18:
            raise self._refusal(f"takes {_TAKES[self.kind]}, not {quoted(word)}")
        self._check_range(number, "")
        return number

    def _check_range(self, size: float, unit: str) -> None:
        if self.least is not None and size < self.least:
            raise self._refusal(f"takes at least {self.least:g}{unit}")
        if self.most is not None and size > self.most:
            raise self._refusal(f"takes at most {self.most:g}{unit}")


def _matches(pattern: str, text: str) -> bool:
    """The pattern is an agent's, so it runs in an engine that cannot hang. One that this lacks is left to the agent."""
    with suppress(SchemaError):
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python(text)
    return True


def checked_answer(fields: Sequence[FormField], given: Mapping[str, Typed]) -> dict[str, Value]:
    """The answer as its agent takes it. It raises for an unknown field, a bad value, or no value at all."""
    names = [field.name for field in fields]
    known = one_line(", ".join(names)) or "none"
    for name in given:
        if name not in names:
            raise CoalitionError("invalid", f"The question has no field {quoted(name)}. Its fields are: {known}.")
    values = {field.name: field.value_for(given.get(field.name, field.default)) for field in fields}
    answer = {name: value for name, value in values.items() if value is not None}
    if fields and not answer:
        raise CoalitionError("invalid", f"The answer is empty. Fill in one of: {known}. Or decline the question.")
    return answer
