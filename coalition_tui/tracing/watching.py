"""The environment of a program under `watch`, and what it lacks if nothing comes."""

import os
import re
import socket
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from coalition_tui.local.proxy import variables_to_bypass
from coalition_tui.tracing.collector import WaysIn
from coalition_tui.tracing.injected import sitecustomize
from coalition_tui.tracing.probe import ENDPOINT_VARIABLE, SOCKET_VARIABLE

_OTLP = "OTEL_EXPORTER_OTLP_"
_DEFAULT_PORTS = (4317, 4318)
_LOOKED_FOR = (
    "No call has come. In Python, watch looks for pydantic-ai, LangChain, LangGraph, the OpenAI Agents SDK, the OpenAI "
    "and Anthropic clients, and functions marked @traced. In any language, it takes OpenTelemetry's GenAI spans."
)
_MARK_THEM = (
    "If your tools are plain Python functions, add `from coalition_tui.client import traced`, and put `@traced` above "
    "each. Nothing needs to be installed."
)
_PYTHON = re.compile(r"python[\d.]*|pytest|.*\.py")
_IGNORES_PYTHONPATH = re.compile(r"-[bBdiOPqsuv]*[EIS][a-zA-Z]*")


def has_own_collector() -> bool:
    """Whether the program's OTLP exporters have somewhere to send to without us."""
    dotenv = ""
    with suppress(OSError):
        dotenv = Path(".env").read_text(errors="replace")
    if re.search(rf"(?m)^[^#\n]*{_OTLP}", dotenv) or any(name.startswith(_OTLP) for name in os.environ):
        return True
    for port in _DEFAULT_PORTS:
        with suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
            return True
    return False


def variables_for(ways_in: WaysIn, *, with_endpoint: bool) -> dict[str, str]:
    """No other variable of OpenTelemetry's is set, since each would also change the program's own exporters."""
    injected = str(Path(sitecustomize.__file__).parent)
    variables = {
        "PYTHONPATH": os.pathsep.join(filter(None, [injected, os.environ.get("PYTHONPATH")])),
        SOCKET_VARIABLE: ways_in.socket,
        ENDPOINT_VARIABLE: ways_in.endpoint,
    }
    if with_endpoint:  # This is the variable that any other setting overrules.
        variables |= {f"{_OTLP}ENDPOINT": ways_in.endpoint} | variables_to_bypass(ways_in.endpoint)
    return variables


def what_it_lacks(command: list[str], *, has_had_a_span: bool, with_endpoint: bool) -> str:
    return f"{_LOOKED_FOR}\n{_step_to_take(command, has_had_a_span=has_had_a_span, with_endpoint=with_endpoint)}"


def _step_to_take(command: list[str], *, has_had_a_span: bool, with_endpoint: bool) -> str:
    if flag := _flag_that_keeps_us_out(command):
        return f"Run it without {flag}, with which Python does not load what watch puts on its PYTHONPATH."
    if has_had_a_span:
        return f"Spans came, but none of a tool or a model. Turn on your framework's GenAI tracing. {_MARK_THEM}"
    if any(_PYTHON.fullmatch(Path(word).name) for word in command):
        return _MARK_THEM
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return "Unset OTEL_SDK_DISABLED."
    export = "have it export its spans by OTLP over HTTP. OTEL_EXPORTER_OTLP_ENDPOINT is set for it"
    if not with_endpoint:
        export = f"give it a second exporter, for OTLP over HTTP to ${ENDPOINT_VARIABLE}/v1/traces"
    return f"{_MARK_THEM}\nIf it is not written in Python, {export}."


def _flag_that_keeps_us_out(command: list[str]) -> str | None:
    for at, word in enumerate(command):
        if Path(word).name.startswith("python"):
            flags = takewhile(lambda flag: flag.startswith("-"), command[at + 1 :])
            return next(filter(_IGNORES_PYTHONPATH.fullmatch, flags), None)
    return None
