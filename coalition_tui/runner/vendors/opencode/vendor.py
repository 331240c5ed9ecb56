"""opencode."""

from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import Vendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect


class Opencode(Vendor):
    """An open-source coding agent for any provider's models."""

    name = "opencode"
    title = "opencode"
    acp_command = ("opencode", "acp")
    acp_package = "opencode-ai"
    tested_adapter = "1.19.5"
    own_name = "OpenCode"

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.opencode.acp import OpencodeAcp

        return OpencodeAcp()


VENDOR = Opencode()
