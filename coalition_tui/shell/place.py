"""Where a command works: the home, the settings, and the host that they lead to."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from coalition_tui.local.agent_mark import require_being_the_person
from coalition_tui.local.home import Home
from coalition_tui.protocol.errors import CoalitionError

if TYPE_CHECKING:
    from coalition_tui.connection.endpoints import Endpoint
    from coalition_tui.connection.link import Link
    from coalition_tui.connection.operator import Operator
    from coalition_tui.local.settings import Settings
    from coalition_tui.review.projects import Projects
    from coalition_tui.runner.remembered import Remembered

root_flags: dict[str, Any] = {}
"""The options that were given before the command's name."""


@dataclass(frozen=True)
class Place:
    """The home, the settings and the machine that a command is for."""

    home: Home
    settings: "Settings"
    ssh: str | None
    remote_command: str

    @classmethod
    def find(cls, **flags: Any) -> "Place":
        from coalition_tui.local.settings import load_settings

        given = root_flags | {name: value for name, value in flags.items() if value is not None}
        ssh = given.pop("ssh", None)
        remote_command = given.pop("remote_command", None) or "coalition"
        if ssh and given.get("server"):
            raise CoalitionError("usage", "Give --ssh or --server, not both.")
        home = Home.find()
        return cls(home, load_settings(home, **given), ssh, remote_command)

    @staticmethod
    def for_rescue(deed: str) -> Home:
        """The home, for commands that must work even when the config is broken."""
        if agent := os.environ.get("COALITION_AGENT"):
            raise CoalitionError("forbidden", f"You are the agent {agent}. Only a person can {deed}.")
        home = Home.find()
        require_being_the_person(home, deed)
        return home

    def as_person(self, deed: str) -> "Place":
        """For what works on the home's files, where no token would stop a runner's child."""
        if self.settings.agent:
            raise CoalitionError("forbidden", f"You are the agent {self.settings.agent}. Only a person can {deed}.")
        require_being_the_person(self.home, deed)
        return self

    @contextmanager
    def endpoint(self) -> Iterator["Endpoint"]:
        from coalition_tui.connection.endpoints import endpoint_for

        if not self.ssh:
            yield endpoint_for(self.home, self.settings)
            return
        from coalition_tui.connection.ssh import Ssh

        self.as_person("use --ssh")
        tunnel = Ssh(self.ssh, self.remote_command)
        try:
            tunnel.connect(may_start=True, may_prompt=True)
            yield tunnel
        finally:
            tunnel.close()

    @asynccontextmanager
    async def link(
        self, agent: str | None = None, *, room: str | None = None, create: bool = False, only_there: bool = False
    ) -> AsyncIterator["Link"]:
        """The person's, or else that agent's. With `only_there` it opens no other room of the agent's."""
        from coalition_tui.connection.agent_keys import act_as
        from coalition_tui.connection.link import Link
        from coalition_tui.local import servers

        with self.endpoint() as endpoint:
            link = Link(endpoint)
            if agent or self.settings.agent:
                link = await act_as(
                    link, self.home, self.settings, agent, room=room, create=create, only_there=only_there
                )
            try:
                yield link
            except CoalitionError as error:
                joined = error.code == "room_not_found" and endpoint.name == "local" and servers.saved(self.home)
                if joined:
                    hint = f"For a room on a server, add --server {'|'.join(joined)}."
                    raise CoalitionError(error.code, f"{error.message} {hint}") from None
                raise
            finally:
                await link.close()

    @property
    def host_name(self) -> str:
        from coalition_tui.connection.endpoints import endpoint_for

        return endpoint_for(self.home, self.settings).name

    @asynccontextmanager
    async def operator(self) -> AsyncIterator["Operator"]:
        from coalition_tui.connection.operator import Operator

        async with self.link() as link:
            yield Operator(link, self.home, self.settings.token)

    def remembered(self) -> "Remembered":
        """The agents that were started from here, for this host."""
        from coalition_tui.runner.remembered import Remembered

        return Remembered(self.home, self.host_name)

    def projects(self) -> "Projects":
        from coalition_tui.review.projects import Projects

        return Projects(self.home, self.host_name)

    def room_meant(self, agent: str, named: str | None) -> str | None:
        """Each project can have an agent of that id. Unless a room is named, this folder's is the one meant."""
        from coalition_tui.protocol.ids import parse_id

        if named:
            return parse_id(named)
        here = None if self.ssh else self.projects().room_at(Path())
        if here is None:
            return None
        from coalition_tui.review.journal import Journal

        authors = [journal.author for journal in Journal.all_of(self.home, self.host_name)]
        return next((here for author in authors if (author.agent, author.room) == (agent, here)), None)

    def run_on_the_far_machine(self, command: str) -> NoReturn:
        """For a command that is about processes or files: with --ssh it runs over there, with the same arguments."""
        from coalition_tui.connection.ssh import Ssh

        with self.endpoint() as far:
            assert isinstance(far, Ssh)
            status = far.relay(sys.argv[_position_of(command) :])
        sys.exit(status)

    def request(self, method: str, path: str, body: object = None, *, agent: str | None = None, **query: Any) -> Any:
        """For a command that is one request."""
        import asyncio

        async def ask() -> Any:
            async with self.link(agent) as link:
                return await link.request(method, path, body, **query)

        return asyncio.run(ask())


def _position_of(command: str) -> int:
    """A machine may have the same name as the command."""
    pairs = enumerate(pairwise(sys.argv), 1)
    return next(at for at, (before, word) in pairs if word == command and before not in ("--ssh", "--remote-command"))
