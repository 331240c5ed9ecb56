"""A model call as a conversation: its instructions, its tools, what is new in it, and the answer."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Any

from coalition_tui.protocol.parsing.loose_json import objects_in, part
from coalition_tui.protocol.reporting.call_text import as_kept, structure_in
from coalition_tui.protocol.reporting.messages import Piece, ToolUse, Words, as_a_script, first_of, pieces_in
from coalition_tui.protocol.reporting.reports import WholeCall
from coalition_tui.protocol.reporting.responses import AT_THE_LIMIT, ModelResponse, response_in
from coalition_tui.protocol.reporting.usage import Usage, count_in
from coalition_tui.protocol.text import one_line

# Each count by the attributes that may hold it, the first that is there counting.
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    ("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read"),
    ("gen_ai.usage.cache_creation.input_tokens", "llm.token_count.prompt_details.cache_write"),
)
_CALLS_REMEMBERED = 1000
_DEEPEST = 12


@dataclass(frozen=True)
class ModelCall:
    """What a model was given, and what it answered."""

    instructions: str
    tools: dict[str, str]
    """By name, each as it is shown."""
    history: list[Piece]
    answer: list[Piece]
    usage: Usage
    error: object

    @classmethod
    def of(cls, attributes: Mapping[str, object]) -> "ModelCall":
        found = dict(attributes)
        given = found.get("gen_ai.input.messages") or _listed(found, "llm.input_messages") or found.get("input.value")
        pieces = pieces_in(found.get("gen_ai.system_instructions"), "system") + pieces_in(given, "user")
        opening = list(takewhile(lambda piece: piece.role == "system", pieces))
        response = _response_in(found)
        answer = pieces_in(response.answer, "assistant")
        if response.is_cut_off:
            answer.append(Words("assistant", "(cut off at the token limit)"))
        return cls(
            instructions="\n\n".join(dict.fromkeys(piece.text for piece in opening if isinstance(piece, Words))),
            tools=_tools_in(structure_in(found.get("gen_ai.tool.definitions")) or _listed(found, "llm.tools")),
            history=pieces[len(opening) :],
            answer=answer,
            usage=response.usage,
            error=response.error,
        )

    @property
    def uses(self) -> list[ToolUse]:
        return [piece for piece in self.answer if isinstance(piece, ToolUse)]


def _response_in(found: dict[str, object]) -> ModelResponse:
    if body := found.get("coalition.response"):
        return response_in(str(body))
    answer = found.get("gen_ai.output.messages") or _listed(found, "llm.output_messages") or found.get("output.value")
    usage = Usage(*(count_in(first_of(found, *names)) for names in _TOKENS))
    return ModelResponse(answer, usage, found.get("coalition.stop_reason") in AT_THE_LIMIT)


def _listed(attributes: dict[str, object], prefix: str) -> object:
    """OpenInference spreads a list over attributes such as `llm.input_messages.0.message.role`."""
    tree: dict[str, Any] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            *way, last = name.removeprefix(f"{prefix}.").split(".", _DEEPEST)
            branch = tree
            for step in way:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch[last] = value
    return _with_lists(tree)


def _with_lists(tree: object) -> object:
    if not isinstance(tree, dict):
        return tree
    if all(name.isdecimal() for name in tree):
        return [_with_lists(tree[name]) for name in sorted(tree, key=lambda name: name.zfill(9))]
    return {name: _with_lists(value) for name, value in tree.items()}


def _tools_in(definitions: object) -> dict[str, str]:
    tools = {}
    for given in objects_in(definitions):
        definition = structure_in(part(given, "tool", "json_schema")) or given
        tool = part(definition, "function") or definition
        name = as_kept(first_of(tool, "name", "type") or "?")
        properties = part(first_of(tool, "parameters", "input_schema"), "properties")
        parameters = ", ".join(properties) if isinstance(properties, dict) else ""
        description = one_line(as_kept(part(tool, "description") or ""))
        tools[name] = f"{name}({parameters})  {description}".strip()
    return tools


class Conversations:
    """Remembers what earlier calls were given, to tell what is new in the next."""

    def __init__(self) -> None:
        self._histories: deque[int] = deque(maxlen=_CALLS_REMEMBERED)

    def whole_of(self, model: str, call: ModelCall) -> WholeCall:
        names = {piece.id: piece.tool for piece in call.history if isinstance(piece, ToolUse)}
        known = self._count_known(call.history)
        messages = as_a_script(call.history[known:], names)
        if known:
            messages = f"(after {known} earlier)\n{messages}"
        said = " ".join(piece.text for piece in call.answer if isinstance(piece, Words))
        outcome = ", ".join(use.tool for use in call.uses) or said
        return WholeCall(
            title=" → ".join(filter(None, [f"model {model}", outcome])),
            instructions=call.instructions,
            tools="\n".join(call.tools.values()),
            arguments=messages,
            result=as_a_script(call.answer, names),
            usage=call.usage.in_words(model),
        )

    def _count_known(self, history: list[Piece]) -> int:
        """How many pieces were an earlier call's history and its answer."""
        marks = list(accumulate(history, lambda mark, piece: hash((mark, piece)), initial=0))
        earlier = set(self._histories)
        if marks[-1] not in earlier:
            self._histories.append(marks[-1])
        for at in reversed(range(1, len(history))):
            if marks[at] in earlier and history[at].role == "assistant":
                return at + len(list(takewhile(lambda piece: piece.role == "assistant", history[at:])))
        return 0
