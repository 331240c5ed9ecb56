"""Values to pick from: the choices of an agent's question, and its options such as the model and the mode."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.shape import Shape, at_most, unless_empty
from coalition_tui.protocol.text import one_line

MODEL = "model"
MODE = "mode"
MOST_CHOICES = 500
MOST_OPTIONS = 30

Words = Annotated[str, Field(max_length=limits.TOPIC)]

_NAMED_IN_AN_ERROR = 40
# Such as a URL, which nobody would read or type.
_MACHINE_MADE = re.compile(r"://|\|")


class Choice(Shape):
    """One value that is offered."""

    value: Words
    name: Words
    description: Annotated[Words, unless_empty()] = ""

    @property
    def label(self) -> str:
        """What a person calls it."""
        if _MACHINE_MADE.search(self.value):
            return self.name
        return self.value

    @property
    def about(self) -> str:
        """What there is to say of it besides its label."""
        name = "" if self.name.casefold() == self.label.casefold() else self.name
        return ". ".join(filter(None, [name, self.description]))


def chosen(choices: Sequence[Choice], typed: str) -> Choice | None:
    """The one choice that was typed: by its value or else its name, in any case. It never guesses."""
    folded = typed.strip().casefold()
    exact = [choice for choice in choices if choice.value == typed]
    by_value = [choice for choice in choices if choice.value.casefold() == folded]
    by_name = [choice for choice in choices if choice.name.strip().casefold() == folded]
    fitting = exact[:1] or by_value or by_name
    if len(fitting) == 1:
        return fitting[0]
    return None


def listed(choices: Sequence[Choice], typed: str) -> str:
    """The good values, for the refusal of a bad one. Of very many, those that hold what was typed come first."""
    labels = [one_line(choice.label, 80) for choice in choices]
    if len(labels) <= _NAMED_IN_AN_ERROR:
        return ", ".join(labels)
    labels.sort(key=lambda label: typed.casefold() not in label.casefold())
    return f"{', '.join(labels[:_NAMED_IN_AN_ERROR])} and {len(labels) - _NAMED_IN_AN_ERROR} more"


class AgentOption(Shape):
    """Something that can be changed in a running agent."""

    id: Annotated[Words, Field(description="`model`, `mode`, or the agent's own name for it")]
    name: Words
    value: Words
    choices: Annotated[list[Choice], at_most(MOST_CHOICES)]

    @property
    def label(self) -> str:
        """What a person calls its present value."""
        return next((choice.label for choice in self.choices if choice.value == self.value), self.value)

    def value_for(self, typed: str) -> str:
        """It raises, and names the good values. The present one is good, even if it is not among the choices."""
        if choice := chosen(self.choices, typed):
            return choice.value
        if typed == self.value:
            return typed
        problem = f"There is no {one_line(self.id)} {quoted(typed)}. Pick one of: {listed(self.choices, typed)}."
        raise CoalitionError("invalid", problem)


Options = Annotated[list[AgentOption], at_most(MOST_OPTIONS)]


class OptionList(Shape):
    """What can be changed in one agent."""

    options: list[AgentOption]


def option_named(options: Sequence[AgentOption], typed: str, agent: str) -> AgentOption:
    """It raises, and names the options that there are."""
    for option in options:
        if typed.casefold() in (option.id.casefold(), option.name.casefold()):
            return option
    ids = [one_line(option.id) for option in options]
    if not ids:
        raise CoalitionError("invalid", f"{agent} offers no way to change its {one_line(typed, 64)} from here.")
    hint = did_you_mean(typed, ids)
    raise CoalitionError("invalid", f"{agent} has no option {quoted(typed)}.{hint} It has: {', '.join(ids)}.")
