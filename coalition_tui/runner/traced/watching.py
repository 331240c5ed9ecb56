"""Pointing a program's OpenTelemetry at a room, and saying what it lacks if nothing comes."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from coalition_tui.client.address import Address
from coalition_tui.local.proxy import variables_to_bypass
from coalition_tui.protocol import limits

_PACKAGES = {
    "opentelemetry.sdk": "opentelemetry-sdk",
    "opentelemetry.exporter.otlp.proto.http": "opentelemetry-exporter-otlp-proto-http",
}
_INSTRUMENT = (
    "Turn on its framework's tracing, as with pydantic-ai's Agent.instrument_all() or an OpenInference instrumentor."
)
_PLAIN_FUNCTIONS = "If its tools are plain Python functions, mark each with @traced from coalition_tui.client."
NO_CALLS = f"Spans have come, but none of a tool or a model. {_INSTRUMENT}"


def variables_for(address: Address, agent: str, room: str) -> dict[str, str]:
    to_the_room = {
        "ENDPOINT": f"{address.url}/v1/traces",
        "HEADERS": f"Authorization=Bearer%20{address.token},Coalition-Room={room}",
        "PROTOCOL": "http/protobuf",
        **({"CERTIFICATE": address.ca} if address.ca else {}),
    }
    variables = {f"OTEL_EXPORTER_OTLP_TRACES_{name}": value for name, value in to_the_room.items()}
    variables |= {
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_BSP_SCHEDULE_DELAY": "100",
        # With these, a request stays under the host's limit though each model call holds a whole conversation.
        "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "1",
        "OTEL_BSP_MAX_QUEUE_SIZE": "20000",
        "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": str(limits.EXPORTED_VALUE),
    }
    variables |= variables_to_bypass(address.url)
    unless_set = {"OTEL_SERVICE_NAME": agent, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}
    if not any(name.startswith("OTEL_EXPORTER_OTLP_") for name in os.environ):  # The token must go nowhere else.
        unless_set |= {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in to_the_room.items()}
        unless_set |= {"OTEL_EXPORTER_OTLP_ENDPOINT": address.url}
        unless_set |= {"OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "none"}
    return variables | {name: value for name, value in unless_set.items() if name not in os.environ}


def what_it_lacks(command: list[str]) -> str:
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return "No span has come, since OTEL_SDK_DISABLED is set."
    needs = "With a framework, it needs trace_calls() from there, or a tracer provider that exports OTLP over HTTP."
    if re.fullmatch(r"python[\d.]*", Path(command[0]).name):
        missing = [package for module, package in _PACKAGES.items() if not _can_import(command[0], module)]
        needs += f" This Python lacks: pip install {' '.join(missing)}." if missing else ""
    return f"No span has come. {_PLAIN_FUNCTIONS}\n{needs} {_INSTRUMENT}"


def _can_import(python: str, module: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            [python, "-c", f"import {module}"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
        return done.returncode == 0
    return True
