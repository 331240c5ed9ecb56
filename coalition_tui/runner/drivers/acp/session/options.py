"""An ACP agent's model, mode and other options: what it offers, changing them, and keeping the choice."""

from collections.abc import Sequence
from typing import NamedTuple

from coalition_tui.protocol.choices import MODE, MODEL, MOST_CHOICES, MOST_OPTIONS, AgentOption, Choice, option_named
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json, objects_in, part
from coalition_tui.runner.drivers.acp.session.conversation import Conversation
from coalition_tui.runner.drivers.acp.session.session import Session, read_answer
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.driver import RunFailed
from coalition_tui.runner.drivers.question_tool import words
from coalition_tui.runner.room.agent_state import AgentState

ConfigOption = schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean

_SET_CONFIG_OPTION = "session/set_config_option"
_ON_OR_OFF = [Choice(value="on", name="true"), Choice(value="off", name="false")]


class _Offered(NamedTuple):
    """An option, and the config option that stands behind it. Without one, an older call sets it."""

    option: AgentOption
    config: ConfigOption | None = None

    def request_for(self, value: str) -> tuple[str, Json]:
        if self.config is None:
            return f"session/set_{self.option.id}", {f"{self.option.id}Id": value}
        if isinstance(self.config, schema.SessionConfigOptionBoolean):
            return _SET_CONFIG_OPTION, {"configId": self.config.id, "type": "boolean", "value": value == "on"}
        return _SET_CONFIG_OPTION, {"configId": self.config.id, "value": value}


class Options:
    """The options of the present session."""

    def __init__(self, agent: str, state: AgentState, conversation: Conversation) -> None:
        self._agent = agent
        self._state = state
        self._conversation = conversation
        self._offered: dict[str, _Offered] = {}
        self._is_open = False
        """Until then a change is the agent's way of starting, and nobody's choice."""

    def close(self) -> None:
        self._is_open = False

    async def open(self, session: Session) -> None:
        """Take in what a new session offers, and give it the values that were chosen. It raises `RunFailed`."""
        older = [_older_option(session.opened, MODEL, "modelId"), _older_option(session.opened, MODE, "id")]
        self._offered = {option.id: _Offered(option) for option in older if option}
        self._take_answer(session.opened)
        wanted = dict(self._conversation.chosen)
        if session.launch.mode:
            wanted.setdefault(MODE, session.launch.mode)
        for name in sorted(wanted, key=lambda name: name != MODEL):  # What else it offers depends on its model.
            try:
                await self._set(session, name, wanted[name])
            except CoalitionError as error:
                if name in (MODEL, MODE):
                    raise RunFailed(f"its {name} could not be set", error.message) from None
                self._state.note("note", f"Your choice of {name} is not used. {error.message}")
        self._show()
        self._is_open = True

    async def choose(self, session: Session, name: str, typed: str) -> None:
        """For the operator. It raises `CoalitionError`."""
        option = await self._set(session, name, typed)
        if offered := self._offered.get(option.id):
            self._conversation.choose(option.id, offered.option.value)

    async def _set(self, session: Session, name: str, typed: str) -> AgentOption:
        option = option_named([offered.option for offered in self._offered.values()], name, self._agent)
        value = option.value_for(typed)
        if value == option.value:
            return option
        method, parameters = self._offered[option.id].request_for(value)
        try:
            answer = await session.request(method, sessionId=session.id, **parameters)
            if not self._take_answer(answer):
                self.note_value(option.id, value)
        except RunFailed as failure:
            raise CoalitionError("conflict", f"{self._agent} refused: {failure.words or failure}") from None
        return option

    def _take_answer(self, answer: Json) -> bool:
        """False if it holds no list of options."""
        if not answer.get("configOptions"):
            return False
        self.take_list(read_answer(schema.SetSessionConfigOptionResponse, "a call", answer).config_options)
        return True

    def take_list(self, configs: Sequence[ConfigOption]) -> None:
        """It takes the place of all earlier config options."""
        offered = {name: one for name, one in self._offered.items() if one.config is None}
        ids = {config.id for config in configs}
        for config in configs[: MOST_OPTIONS - 2]:
            name = config.id
            if config.category in (MODEL, MODE) and config.category not in ids:
                name = config.category
                ids.add(name)
            offered[name] = _Offered(_option_of(words(name), config), config)
        self._change(offered)

    def note_value(self, name: str, value: str) -> None:
        """An agent may tell of a mode though it offers none."""
        unlisted = _Offered(AgentOption(id=name, name=name, value="", choices=[]))
        offered = self._offered.get(name, unlisted)
        self._change(self._offered | {name: offered._replace(option=offered.option.replace(value=words(value)))})

    def _change(self, offered: dict[str, _Offered]) -> None:
        before = {name: one.option.value for name, one in self._offered.items()}
        self._offered = offered
        if not self._is_open:
            return
        for name, (option, _) in offered.items():
            is_kept = name in (MODEL, MODE) or name in self._conversation.chosen
            if is_kept and option.choices and option.value != before.get(name):
                self._conversation.choose(name, option.value)
        self._show()

    def _show(self) -> None:
        options = [offered.option for offered in self._offered.values()]
        options.sort(key=lambda option: (option.id != MODEL, option.id != MODE))
        if options != self._state.options:
            self._state.set_options(options)


def _option_of(name: str, config: ConfigOption) -> AgentOption:
    if isinstance(config, schema.SessionConfigOptionBoolean):
        value = "on" if config.current_value else "off"
        return AgentOption(id=name, name=words(config.name), value=value, choices=_ON_OR_OFF)
    choices = []
    for entry in config.options:
        group = entry.options if isinstance(entry, schema.SessionConfigSelectGroup) else [entry]
        choices += [_choice(one.value, one.name, one.description) for one in group]
    return AgentOption(
        id=name, name=words(config.name), value=words(config.current_value), choices=choices[:MOST_CHOICES]
    )


def _older_option(opened: Json, name: str, id_field: str) -> AgentOption | None:
    """From `models` or `modes`. The library no longer knows the first."""
    described = opened.get(f"{name}s")
    value = part(described, f"current{name.title()}Id")
    if value is None:
        return None
    offered = objects_in(part(described, f"available{name.title()}s"))[:MOST_CHOICES]
    choices = [_choice(one.get(id_field), one.get("name"), one.get("description")) for one in offered]
    return AgentOption(id=name, name=name, value=words(value), choices=choices)


def _choice(value: object, name: object, description: object) -> Choice:
    return Choice(value=words(value), name=words(name)[:200], description=words(description)[:200])
