"""Copilot CLI."""

from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import Vendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect


class Copilot(Vendor):
    """GitHub's coding agent."""

    name = "copilot"
    title = "Copilot CLI"
    acp_command = ("copilot", "--acp")
    acp_package = "@github/copilot"
    tested_adapter = "1.0.102"
    own_name = "Copilot"

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.copilot.acp import CopilotAcp

        return CopilotAcp()


VENDOR = Copilot()
