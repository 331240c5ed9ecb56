"""What Coalition needs to know of a coding agent."""

import shlex
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from coalition_tui.protocol.errors import CoalitionError

if TYPE_CHECKING:
    from pathlib import Path

    from coalition_tui.runner.drivers.acp.dialect import AcpDialect
    from coalition_tui.runner.drivers.hooks.dialect import HookDialect


@dataclass(frozen=True)
class McpServer:
    """The room's server, as `coalition connect` has a client add it."""

    name: str
    bridge: list[str] | None
    """The command for standard input and output. None for HTTP."""
    url: str
    token: str
    allow_command: list[str]
    """`coalition allow-room-tools`, for this client and server."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


class Vendor(ABC):
    """One coding agent. The app reads these as it starts, so a vendor imports its dialects only when needed."""

    name: ClassVar[str]
    """Its folder here, and what `coalition start` calls it."""
    title: ClassVar[str]
    acp_command: ClassVar[tuple[str, ...]]
    acp_package: ClassVar[str]
    tested_adapter: ClassVar[str]
    """The version of that package which `make test-agents` runs."""
    own_name: ClassVar[str]
    """What it calls itself over ACP."""

    @property
    def is_installed(self) -> bool:
        return bool(shutil.which(self.name) or shutil.which(self.acp_command[0]))

    def install_command(self, package: str) -> str:
        return f"npm install -g {package}"

    def require_adapter(self) -> None:
        if not shutil.which(self.acp_command[0]):
            raise CoalitionError(
                "no_command",
                f"{self.title} needs `{self.acp_command[0]}`, which is not on the PATH. "
                f"Install it with: {self.install_command(self.acp_package)}",
            )

    @abstractmethod
    def acp_dialect(self) -> "AcpDialect":
        """For `coalition start`."""


class TerminalVendor(Vendor):
    """One that can also stay in its own terminal, by `coalition wrap` or `connect`. Its `name` is that program's."""

    package: ClassVar[str]
    tested: ClassVar[str]

    @abstractmethod
    def hook_dialect(self) -> "HookDialect":
        """For `coalition wrap`."""

    @abstractmethod
    def connect_commands(self, server: McpServer) -> list[str]:
        """For `coalition connect`: the shell commands that add the server."""

    @abstractmethod
    def answering_command(self, folder: "Path") -> list[str]:
        """One that answers the prompt on its input and ends, with no tools. It runs in that empty folder."""

    def undo_remarks(self, server: McpServer) -> list[str]:
        return [f"To undo it: {shlex.join([self.name, 'mcp', 'remove', '--scope', 'user', server.name])}"]

    def allow_room_tools(self, server: str, bearer: str | None, *, undo: bool) -> str:
        """Change its settings where its own commands cannot. Returns what was changed, in words."""
        raise CoalitionError("usage", f"{self.title} needs no such step. See `coalition connect --client {self.name}`.")
