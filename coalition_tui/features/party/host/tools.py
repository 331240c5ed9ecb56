"""The tools with which an agent uses the vault. The vault's own code loads at their first use."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from coalition_tui.features.party.host.keeper import Keeper
from coalition_tui.features.party.shapes import HIDDEN, Introduction, NewFact, NoteName, Value
from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.tool import Effect, InRoom, Tool, ToolContext
from coalition_tui.protocol.commands import Name, Query, Text
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.shape import at_most
from coalition_tui.protocol.text import plural

if TYPE_CHECKING:
    from coalition_tui.features.party.vault.vault import Vault

_ONE_OR_MORE = BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
_Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
_RULES = (
    "Report with remember, and look up with ask_canon. On a note tagged with one of your domains your report is "
    "canon at once; elsewhere it is a rumor until enough agents agree. The person outranks everyone."
)
_UNKNOWN = "You are unknown here: you have no sheet, so what you report starts as a rumor. Please call introduce."


def _as_written(value: object) -> object:
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return value


class InVault(InRoom):
    """The arguments that every vault tool takes."""

    agent: Annotated[str | None, Field(description="Only with a shared key")] = None


class Introducing(Introduction, InVault):
    """The arguments of `introduce`."""


class Remembering(InVault):
    """The arguments of `remember`."""

    text: Text | None = None
    about: Annotated[list[NoteName], at_most(20), _ONE_OR_MORE] = []
    note: NoteName | None = None
    field: NoteName | None = None
    value: Annotated[Value, BeforeValidator(_as_written)] | None = None
    secret: Annotated[bool, Field(description="No agent or model is ever shown it")] = False
    type: Annotated[_Word | None, Field(description="Of a new note, as are tags")] = None
    tags: Annotated[list[Name], at_most(20), _ONE_OR_MORE] = []


class Asking(InVault):
    """The arguments of a question to the vault."""

    query: Query


class Opening(InVault):
    """The arguments for reading one note."""

    note: NoteName
    page: Annotated[int, Field(ge=1)] = 1


def _without_secrets(arguments: Json, result: Json) -> Json:
    """A report that was refused may have been meant as a secret, so its words are left out too."""
    says_secret = str(arguments.get("secret")).lower() not in ("none", "false", "null", "")
    if not (says_secret or result.get("secret") or "error" in result):
        return arguments
    harmless = Remembering.model_fields.keys() - {"text", "value"}
    return {name: value if name in harmless else HIDDEN for name, value in arguments.items()}


class VaultTools:
    """What each of the vault's tools does."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    async def onboard(self, context: ToolContext, args: InVault) -> Json:
        def look(vault: "Vault") -> Json:
            me = self._keeper.speaker(vault, context.caller)
            sheets = vault.sheets()
            sheet = None if me.voice else sheets.pop(me.id, None)
            return {
                "you": {
                    "id": me.id,
                    "known": sheet is not None,
                    "lane": "",
                    "authority": [],
                    **(sheet.wire() if sheet else {}),
                },
                "person": vault.human(),
                "domains": vault.config().domains,
                "party": [other.model_dump(include={"id", "title", "lane", "authority"}) for other in sheets.values()],
                "rules": _RULES if sheet else f"{_UNKNOWN} {_RULES}",
            }

        self._keeper.room_with_vault(context.caller, args.room)
        return await self._keeper.read(look)

    async def introduce(self, context: ToolContext, args: Introducing) -> Json:
        from coalition_tui.features.party.vault.members import introduce

        said = Introduction(**args.model_dump(exclude={"room", "agent"}))
        self._keeper.room_with_vault(context.caller, args.room, writes=True)
        await self._keeper.write(lambda vault: introduce(vault, self._keeper.speaker(vault, context.caller).id, said))
        return {
            "status": "waiting",
            "next": "The person will approve or dismiss it. Until then your reports are rumors.",
        }

    async def remember(self, context: ToolContext, args: Remembering) -> Json:
        from coalition_tui.features.party.vault import episodes

        self._keeper.room_with_vault(context.caller, args.room, writes=True)
        is_fact = args.field is not None or args.value is not None
        if not ((args.note and args.field and args.value) if is_fact else args.text):
            raise CoalitionError("invalid", "Give text, or all of note, field and value.")

        def write(vault: "Vault") -> Json:
            me = self._keeper.speaker(vault, context.caller)
            kind = vault.config().type_named(args.type or "")
            told = episodes.Told(args.text or "", args.about, None, args.secret, kind, args.tags)
            if not is_fact:
                about = [*args.about, *([args.note] if args.note else [])]
                return {
                    "outcome": "kept",
                    "episode": episodes.write(vault, me.id, me.voice, told._replace(about=about)),
                }
            fact = NewFact(**args.model_dump(include={"note", "field", "value", "secret"}))
            verdict = episodes.report_fact(vault, me.id, me.voice, told._replace(fact=fact))
            if args.secret and not verdict.secret:
                return verdict.wire() | {"warning": "It is not secret: someone who outranks you has made it public."}
            if (args.type or args.tags) and not verdict.new_note:
                return verdict.wire() | {"warning": "The note exists, so its type and tags stay as they are."}
            return verdict.wire()

        return await self._keeper.write(write)

    async def ask_canon(self, context: ToolContext, args: Asking) -> Json:
        from coalition_tui.features.party.host.answers import answer_to

        self._keeper.room_with_vault(context.caller, args.room)
        return await self._keeper.read(lambda vault: answer_to(vault, args.query))

    async def read_note(self, context: ToolContext, args: Opening) -> Json:
        from coalition_tui.features.party.host.answers import note_page

        self._keeper.room_with_vault(context.caller, args.room)
        return await self._keeper.read(lambda vault: note_page(vault, args.note, args.page))

    def all(self) -> list[Tool[Any]]:
        return [
            Tool(
                "onboard",
                "Who you are in the party: your lane and authority, and the others'.",
                InVault,
                self.onboard,
                Effect.READS,
            ),
            Tool(
                "introduce",
                "If onboard says you are unknown, ask to join the party.",
                Introducing,
                self.introduce,
                Effect.ADDS,
            ),
            Tool(
                "remember",
                "Report to the shared memory: one fact as note, field and value, or free text about some notes.",
                Remembering,
                self.remember,
                Effect.ADDS,
                summary=lambda result: result["status"] if result["outcome"] == "accepted" else result["outcome"],
                to_keep=_without_secrets,
                never_ignored="secre|privat|confiden|sensitiv|hid(e|den)",
                is_at_hand=lambda room: room.settings.vault,
            ),
            Tool(
                "ask_canon",
                "Ask the shared memory in plain words. It gives facts, passages and open tasks, each with its source.",
                Asking,
                self.ask_canon,
                Effect.READS,
                summary=lambda result: plural(len(result["facts"]), "fact"),
                is_at_hand=lambda room: room.settings.vault,
            ),
            Tool(
                "read_note",
                "One note of the shared memory whole, and what links to it.",
                Opening,
                self.read_note,
                Effect.READS,
            ),
        ]
