"""Mistral Vibe."""

from typing import TYPE_CHECKING

from coalition_tui.runner.vendors.vendor import Vendor

if TYPE_CHECKING:
    from coalition_tui.runner.drivers.acp.dialect import AcpDialect


class Vibe(Vendor):
    """Mistral's coding agent."""

    name = "vibe"
    title = "Mistral Vibe"
    acp_command = ("vibe-acp",)
    acp_package = "mistral-vibe"
    tested_adapter = "3.0.2"
    own_name = "@mistralai/mistral-vibe"

    def acp_dialect(self) -> "AcpDialect":
        from coalition_tui.runner.vendors.vibe.acp import VibeAcp

        return VibeAcp()

    def install_command(self, package: str) -> str:
        return f"uv tool install {package}"


VENDOR = Vibe()
