"""Settings: a flag beats `COALITION_<NAME>`, which beats `config.toml`."""

import hashlib
import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from coalition_tui.local.home import Home
from coalition_tui.local.saved_text import read_toml
from coalition_tui.local.unix_socket import RUNNER_VARIABLE, ask_for_address
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError, describe, did_you_mean
from coalition_tui.protocol.ids import Id
from coalition_tui.protocol.shape import Input


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _words(value: object) -> object:
    if isinstance(value, str):
        return shlex.split(value)
    return value


def _way_to_notify(value: object) -> object:
    """One bare word is never taken for a command, since it may be a typo."""
    if isinstance(value, bool):
        if value:
            return "bell"
        return "off"
    if isinstance(value, str) and (" " in value.strip() or "/" in value):
        return shlex.split(value)
    if value in ("bell", "desktop", "off") or (isinstance(value, list) and value):
        return value
    raise ValueError('it must be "bell", "desktop", "off", or a command such as ["notify-send", "Coalition"]')


Names = Annotated[list[str], BeforeValidator(_listed)]


class LentServer(Input):
    """`[tools.NAME]`: an MCP server that the host lends to agents."""

    command: Annotated[list[str], BeforeValidator(_words)] = Field(default_factory=list)
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    agents: Annotated[list[Id], BeforeValidator(_listed)] = Field(default_factory=list)
    public_args: Names = Field(default_factory=list)
    timeout: float = Field(default=60, gt=0)

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        return self


class HostSettings(Input):
    """The settings that a host reads when it starts."""

    model: str | None = Field(None, description="`provider:name`, or the model's name at `model_url`")
    model_url: str | None = Field(None, description="An OpenAI-compatible address, such as Ollama's")
    model_timeout: float = Field(120, gt=0, description="Seconds that one model call may take")
    model_max_tokens: int = Field(4096, gt=0, description="Tokens that one answer of the model may have")
    model_users: Annotated[list[Id], BeforeValidator(_listed)] = Field(
        default_factory=list,
        description="Who, besides the host's owner, may use the model and web search",
    )
    model_user_budget: int = Field(1_000_000, ge=0, description="Tokens that each of those people may spend in all")
    private_budget: int = Field(50_000, ge=0, description="Tokens for one person's private words at a Table")
    search: Literal["searxng", "brave", "ddgs"] | None = Field(
        None, description="Web search: `searxng`, `brave` or `ddgs`; unset is off"
    )
    search_url: str | None = Field(
        None, validate_default=True, description="The search provider's address; SearXNG needs one"
    )
    search_timeout: float = Field(15, gt=0, description="Seconds that one search may take")
    rate_limit: float = Field(limits.WRITES_PER_SECOND, ge=0, description="Writes a second for each member; 0 is off")
    room_quota: int = Field(500, ge=0, description="Rooms that each person but the host's owner may make; 0 is off")
    storage_quota_mib: float = Field(
        4096, ge=0, description="MiB that each of those people, with their agents, may store; 0 is off"
    )
    vault: str | None = Field(None, description="The vault's folder; unset, `vault/` in the home")
    database: str | None = Field(None, description="A `postgresql://` address or a SQLite file")
    idle_minutes: float = Field(30, gt=0, description="A local host exits after this long unused")
    tools: dict[Id, LentServer] = Field(default_factory=dict, description="MCP servers lent to agents")

    @model_validator(mode="before")
    @classmethod
    def _search_shorthand(cls, given: dict[str, Any]) -> dict[str, Any]:
        """`search` may also be "off", or a SearXNG address alone."""
        search = given.get("search")
        if isinstance(search, str) and search.startswith(("http://", "https://")):
            return {**given, "search": "searxng", "search_url": search}
        if search in ("off", "", False):
            return {**given, "search": None}
        return given

    @field_validator("search_url")
    @classmethod
    def _searxng_has_an_address(cls, url: str | None, known: ValidationInfo) -> str | None:
        if known.data.get("search") == "searxng" and not url:
            raise ValueError("SearXNG needs its address here")
        return url

    @property
    def model_name(self) -> str | None:
        """The model as members may see it, or None without one. An address could hold a password."""
        if self.model and "://" not in self.model:
            return self.model
        has_a_model = self.model or self.model_url
        if has_a_model:
            return "a self-hosted model"
        return None

    @property
    def lent_to(self) -> set[str]:
        return {agent for server in self.tools.values() for agent in server.agents}

    def digest(self) -> str:
        """Tells whether a running host has these settings, without showing them."""
        chosen = self.model_dump_json(include=set(HostSettings.model_fields), exclude_defaults=True)
        return hashlib.sha256(chosen.encode()).hexdigest()[:16]


class Settings(HostSettings):
    """All settings: the host's, and those of the app and the commands."""

    server: str | None = Field(None, description="A server's address or saved name; unset, the local host")
    token: str | None = Field(None, repr=False, description="Your token for that host")
    ca: str | None = Field(None, description="A PEM file with a private certificate authority to trust")
    agent: Id | None = Field(None, description="Act as this agent, never as the person")
    theme: str = Field("dark", description="The app's theme")
    notify: Annotated[Literal["bell", "desktop", "off"] | list[str], BeforeValidator(_way_to_notify)] = Field(
        "bell", description="How a new entry in Needs you calls: `bell`, `desktop`, `off`, or a command as a list"
    )
    ascii: bool | None = Field(None, description="Draw with ASCII only; unset, the locale decides")
    keys: dict[str, Names] = Field(default_factory=dict, description="Keys for the app's actions")

    def way_to_the_host(self) -> dict[str, str]:
        """The variables with which another process of this person's reaches the same host."""
        chosen = self.model_dump(include={"server", "token", "ca"}, exclude_none=True)
        return {f"COALITION_{name.upper()}": value for name, value in chosen.items()}


_TABLES = ("tools", "keys")
_PATHS = ("vault", "database", "ca")


def load_settings(home: Home, **flags: Any) -> Settings:
    """The settings in force. An error names the file or variable, and the field."""
    from_file = read_toml(home.config, limits.MIB) if home.config.exists() else {}
    for name in from_file.keys() - Settings.model_fields.keys():
        hint = did_you_mean(name, Settings.model_fields)
        raise CoalitionError("bad_file", f"{home.config}: there is no setting {name!r}.{hint}")
    variables = {name: f"COALITION_{name.upper()}" for name in Settings.model_fields if name not in _TABLES}
    from_variables = {name: value for name, variable in variables.items() if (value := os.environ.get(variable))}
    given = {name: value for name, value in flags.items() if value is not None}
    if (runner := os.environ.get(RUNNER_VARIABLE)) and "token" not in from_variables | given:
        from_variables["token"] = ask_for_address(runner)["token"]
    for source, folder in ((from_file, home.config_dir), (from_variables, Path()), (given, Path())):
        for name in _PATHS:
            if isinstance(path := source.get(name), str) and "://" not in path:
                source[name] = str((folder / os.path.expanduser(path)).absolute())  # noqa: PTH111
    if not (from_file or from_variables or given):
        return Settings.model_construct()  # Building the validator would add to every start.
    try:
        return Settings(**{**from_file, **from_variables, **given})
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        where = str(home.config)
        if name in given:
            where = f"--{name}"
        elif name in from_variables:
            where = variables[name]
        raise CoalitionError("bad_file", f"{where}: {describe(error.errors())}") from None
