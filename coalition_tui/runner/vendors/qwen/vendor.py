"""Qwen Code."""

from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import Vendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect


class Qwen(Vendor):
    """Alibaba's coding agent."""

    name = "qwen"
    title = "Qwen Code"
    acp_command = ("qwen", "--acp")
    acp_package = "@qwen-code/qwen-code"
    tested_adapter = "0.24.4"
    own_name = "qwen-code"

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.qwen.acp import QwenAcp

        return QwenAcp()


VENDOR = Qwen()
