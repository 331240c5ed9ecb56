"""The environment of a program under `watch`, and what it lacks if nothing comes."""

import os
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from coalition_tui.local.proxy import variables_to_bypass
from coalition_tui.tracing.collector import WaysIn
from coalition_tui.tracing.injected import sitecustomize

_OTLP = "OTEL_EXPORTER_OTLP_"
_DEFAULT_PORTS = (4317, 4318)
_INSTRUMENT = (
    "Turn on its framework's tracing, as with pydantic-ai's Agent.instrument_all() or an OpenInference instrumentor."
)
_PLAIN_FUNCTIONS = "If its tools are plain Python functions, mark each with @traced from coalition_tui.client."
NO_CALLS = f"Spans have come, but none of a tool or a model. {_INSTRUMENT}"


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
        sitecustomize.SOCKET_VARIABLE: ways_in.socket,
        f"{sitecustomize.SOCKET_VARIABLE}_ENDPOINT": ways_in.endpoint,
    }
    if with_endpoint:  # This is the variable that any other setting overrules.
        variables |= {f"{_OTLP}ENDPOINT": ways_in.endpoint} | variables_to_bypass(ways_in.endpoint)
    return variables


def what_it_lacks(command: list[str], *, with_endpoint: bool) -> str:
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return "No span has come, since OTEL_SDK_DISABLED is set."
    needs = "With a framework, it needs trace_calls() from there, or a tracer provider of OpenTelemetry's."
    is_python = re.fullmatch(r"python[\d.]*", Path(command[0]).name)
    if is_python and not _can_import(command[0], "opentelemetry.sdk"):
        needs += " This Python lacks: pip install opentelemetry-sdk."
    if not (is_python or with_endpoint):
        needs += (
            " Its exporter was left to its own collector. Unless it is Python, give it a second one, "
            f"for OTLP over HTTP to ${sitecustomize.SOCKET_VARIABLE}_ENDPOINT/v1/traces."
        )
    return f"No span has come. {_PLAIN_FUNCTIONS}\n{needs} {_INSTRUMENT}"


def _can_import(python: str, module: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            [python, "-c", f"import {module}"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
        return done.returncode == 0
    return True
