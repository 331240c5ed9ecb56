"""The list of vendors, and finding the one that is meant."""

from importlib import import_module

from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.runner.vendors.vendor import TerminalVendor, Vendor

_FOLDERS = (
    "claude",
    "codex",
    "gemini",
    "opencode",
    "qwen",
    "copilot",
    "vibe",
)

VENDORS: dict[str, Vendor] = {name: import_module(f"{__package__}.{name}.vendor").VENDOR for name in _FOLDERS}
TERMINAL_VENDORS = {name: vendor for name, vendor in VENDORS.items() if isinstance(vendor, TerminalVendor)}


def vendor_named(name: str) -> Vendor:
    if name not in VENDORS:
        hint = did_you_mean(name, VENDORS) or f" There are: {', '.join(VENDORS)}."
        raise CoalitionError("usage", f"No coding agent {quoted(name)}.{hint}")
    return VENDORS[name]


def terminal_vendor_named(name: str) -> TerminalVendor:
    vendor = vendor_named(name)
    if not isinstance(vendor, TerminalVendor):
        problem = f"That works with {', '.join(TERMINAL_VENDORS)}. For {vendor.title}, run: coalition start {name}"
        raise CoalitionError("usage", problem)
    return vendor


def installed_vendors() -> list[str]:
    return [vendor.name for vendor in VENDORS.values() if vendor.is_installed]


def vendor_called(name: str) -> Vendor | None:
    """By the name that an adapter gives for itself, perhaps without its scope."""
    for vendor in VENDORS.values():
        if name in (vendor.own_name, vendor.own_name.rpartition("/")[2]):
            return vendor
    return None


def vendor_run_by(command: list[str]) -> Vendor | None:
    """Also for a command such as `npx @agentclientprotocol/codex-acp@latest`."""
    for word in command[:3]:
        program = word.rpartition("/")[2].partition("@")[0]
        for vendor in VENDORS.values():
            if program in (vendor.acp_command[0], vendor.acp_package.rpartition("/")[2]):
                return vendor
    return None
