"""`doctor`: check the set-up, and say what to change."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

from coalition_tui import __version__
from coalition_tui.local.executables import require_executable
from coalition_tui.local.terminal_info import in_tmux, speaks_utf8, tmux_option
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.text import one_line
from coalition_tui.shell.options import AsJson, Server, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.runner.vendors.vendor import Vendor

commands = typer.Typer()

# Each option, the values that will do, and what goes wrong otherwise.
_TMUX = [
    ("set-clipboard", ("on",), "copying does not reach your clipboard"),
    ("focus-events", ("on",), "messages count as read while you are in another window"),
    ("extended-keys", ("on", "always"), "shift+enter sends; ctrl+j breaks the line all the same"),
]


class Finding(NamedTuple):
    """One line of the doctor's report."""

    level: Literal["ok", "note", "problem"]
    subject: str
    text: str


@commands.command()
def doctor(as_json: AsJson = False, server: Server = None) -> None:
    """Check the terminal, tmux, coding agents, the config, the host and the model. It starts no host."""
    findings = [*_terminal(), *_tmux(), *_coding_agents()]
    try:
        place = Place.find(server=server)
        findings += [*_config(place), *_host(place), *_model(place)]
    except CoalitionError as error:
        findings.append(Finding("problem", "config", error.message))
    if as_json:
        print_json({"findings": [finding._asdict() for finding in findings]})
    else:
        for finding in findings:
            print(f"{finding.level:8}{finding.subject:9}{one_line(finding.text)}")
    if any(finding.level == "problem" for finding in findings):
        raise typer.Exit(1)


def _terminal() -> Iterator[Finding]:
    term = os.environ.get("TERM", "")
    (columns, rows) = shutil.get_terminal_size()
    if not sys.stdout.isatty():
        yield Finding("note", "terminal", "This is not a terminal. The app needs one; `coalition tail` does not.")
    elif columns < 40 or rows < 15:
        yield Finding("problem", "terminal", f"{columns}x{rows} is too small. Make it at least 40x15.")
    else:
        yield Finding("ok", "terminal", f"{term}, {columns}x{rows}")
    if term == "dumb":
        yield Finding("note", "terminal", "TERM is dumb, so the app runs line by line.")
    elif "256" not in term and os.environ.get("COLORTERM") not in ("truecolor", "24bit"):
        yield Finding("note", "terminal", "Only 16 colours are announced. If it has more, set TERM=xterm-256color.")
    if not speaks_utf8():
        yield Finding("note", "terminal", "The locale is not UTF-8, so the app draws in ASCII. Set LANG=en_US.UTF-8.")


def _tmux() -> Iterator[Finding]:
    if not in_tmux():
        yield Finding("ok", "tmux", "not in tmux")
        return
    for option, good, otherwise in _TMUX:
        if tmux_option(option) in good:
            yield Finding("ok", "tmux", f"{option} is on")
        else:
            yield Finding("note", "tmux", f"Add `set -g {option} on` to ~/.tmux.conf, or {otherwise}.")
    if int(tmux_option("escape-time") or 0) > 50:
        yield Finding("note", "tmux", "Add `set -g escape-time 10` to ~/.tmux.conf, or Esc is slow.")


def _coding_agents() -> Iterator[Finding]:
    from concurrent.futures import ThreadPoolExecutor

    from coalition_tui.runner.vendors.registry import VENDORS

    installed = [vendor for vendor in VENDORS.values() if vendor.is_installed]
    if not installed:
        yield Finding("ok", "agents", f"none of {', '.join(VENDORS)} is on the PATH")
    with ThreadPoolExecutor() as pool:
        for findings in pool.map(_coding_agent, installed):
            yield from findings


def _coding_agent(vendor: "Vendor") -> list[Finding]:
    from coalition_tui.runner.vendors.vendor import TerminalVendor

    findings = []
    if isinstance(vendor, TerminalVendor) and vendor.acp_command[0] != vendor.name:
        findings.append(_program(vendor, vendor.name, vendor.package, vendor.tested, "wrap"))
    return [*findings, _program(vendor, vendor.acp_command[0], vendor.acp_package, vendor.tested_adapter, "start")]


def _program(vendor: "Vendor", program: str, package: str, tested: str, needed_by: str) -> Finding:
    subject = vendor.name
    install = vendor.install_command(package)
    if not shutil.which(program):
        return Finding("note", subject, f"`coalition {needed_by}` needs {program}: {install}")
    version = _version_of(program)
    if version is None:
        return Finding("note", subject, f"`{program} --version` gives no version. Try: {install}")
    if _numbers(version) < _numbers(tested):
        update = vendor.install_command(f"{package}@latest")
        return Finding("note", subject, f"{program} {version} is older than {tested}, which is tested. Run: {update}")
    return Finding("ok", subject, f"{program} {version}" + ("" if version == tested else f"; {tested} is tested"))


def _version_of(program: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
        )
        if found := re.search(rb"\d+\.\d+\.\d+", said.stdout):
            return found[0].decode()
    return None


def _numbers(version: str) -> list[int]:
    return list(map(int, version.split(".")))


def _config(place: Place) -> Iterator[Finding]:
    from coalition_tui import features
    from coalition_tui.tui.all_actions import keymap_for
    from coalition_tui.tui.style.themes import load_theme, theme_names

    home = place.home
    keymap_for(features.for_app(), place.settings, home)
    yield Finding("ok", "config", f"{home.config}{'' if home.config.exists() else ' does not exist; defaults serve'}")
    for name in {*theme_names(home), place.settings.theme}:
        try:
            load_theme(home, name)
        except CoalitionError as error:
            yield Finding("problem", "theme", error.message)
    for name, lent in place.settings.tools.items():
        if not lent.command:
            continue
        try:
            require_executable(lent.command[0])
        except CoalitionError as error:
            yield Finding("problem", "config", f"tools.{name}: {error.message}")


def _host(place: Place) -> Iterator[Finding]:
    from coalition_tui.local.host_file import read_host_file
    from coalition_tui.local.host_process import running_host
    from coalition_tui.store.sqlite import check

    home = place.home
    elsewhere = place.settings.server or place.ssh
    try:
        if not (elsewhere or place.settings.database) and home.database.exists():
            check(home.database, every_page=True)
        if not (elsewhere or running_host(home)):
            if (last := read_host_file(home)) and last.kind == "server":
                yield Finding("problem", "host", "The server crashed. Run `coalition serve`, or `coalition stop`.")
            else:
                yield Finding("ok", "host", "not running; it starts when it is needed")
            return
        place.request("GET", "/healthz")
        host = place.request("GET", "/v1/host")
    except CoalitionError as error:
        yield Finding("problem", "host", error.message)
        return
    yield Finding("ok", "host", f"{host['kind']} host {host['version']} answers; you are {host['you']['id']}")
    if (
        host["kind"] == "local"
        and not elsewhere
        and (host["version"], host["settings"]) != (__version__, place.settings.digest())
    ):
        yield Finding("note", "host", "It runs another version or other settings. Run `coalition restart`.")


def _model(place: Place) -> Iterator[Finding]:
    import asyncio

    from coalition_tui.features.hosted.models import Model
    from coalition_tui.host.live.call_recorder import Observation

    model = Model(place.settings.replace(model_timeout=min(30, place.settings.model_timeout)))
    seen = Observation("")
    if not model.available:
        yield Finding("ok", "model", "none; hosted agents need one: set `model` in config.toml")
        return
    try:
        asyncio.run(model.ask(seen, str, "Answer with one word.", "Say ready."))
    except CoalitionError as error:
        yield Finding("problem", "model", f"{error.message.rstrip('.')}. Check `model`, `model_url` and the key.")
    else:
        yield Finding("ok", "model", f"{place.settings.model_name} answers ({seen.tokens} tokens)")
