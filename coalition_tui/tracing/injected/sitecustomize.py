"""What `coalition watch` puts into a Python program, through PYTHONPATH: a copy of each span that ends.

It runs in the program's own environment, which may have another Python and no Coalition. So it uses the standard
library alone, and nothing that fails in here may reach the program.
"""

from __future__ import annotations

import importlib.util
import json
import os
import socket
import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

SOCKET_VARIABLE = "COALITION_WATCH"
_SDK = "opentelemetry.sdk.trace"
_ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
_PATIENCE_SECONDS = 2


class _Copier:
    """Sends spans to `watch`, a line of JSON each. After a failure it sends no more."""

    def __init__(self) -> None:
        self._begin()
        os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self._lock = threading.RLock()
        self._connection: socket.socket | None = None
        self._has_failed = False

    def send(self, span: Any) -> None:
        with self._lock, suppress(Exception):
            line = json.dumps(_fields_of(span), default=repr).encode() + b"\n"
            if self._has_failed:
                return
            self._has_failed = True
            if self._connection is None:
                self._connection = socket.socket(socket.AF_UNIX)
                self._connection.settimeout(_PATIENCE_SECONDS)
                self._connection.connect(os.environ[SOCKET_VARIABLE])
            self._connection.sendall(line)
            self._has_failed = False


def _fields_of(span: Any) -> dict[str, Any]:
    exceptions = [dict(event.attributes or {}) for event in span.events if event.name == "exception"]
    return {
        "trace": f"{span.context.trace_id:032x}",
        "id": f"{span.context.span_id:016x}",
        "parent": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        "began": span.start_time or 0,
        "ended": span.end_time,
        "attributes": dict(span.attributes or {}),
        "is_error": span.status.status_code.name == "ERROR",
        "message": span.status.description or "",
        "exception": exceptions[-1] if exceptions else {},
    }


def _add_to_every_provider(sdk: Any) -> None:
    copier = _Copier()
    make_provider = sdk.TracerProvider.__init__

    def make_watched_provider(provider: Any, *arguments: Any, **named: Any) -> None:
        make_provider(provider, *arguments, **named)
        with suppress(Exception):
            processor = sdk.SpanProcessor()
            processor.on_end = copier.send
            processor.force_flush = lambda *_, **__: True
            provider.add_span_processor(processor)

    sdk.TracerProvider.__init__ = make_watched_provider


class _SdkFinder:
    """Waits for the program to import OpenTelemetry's SDK. One that never does pays nothing."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != _SDK:
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                with suppress(Exception):
                    _add_to_every_provider(module)

            with suppress(Exception):
                spec.loader.exec_module = load_and_watch  # type: ignore[method-assign]
        return spec


def _let_the_programs_default_win() -> None:
    """Where `watch` has set the endpoint for want of one, the program's own `setdefault` must still count."""
    ours = os.environ.get(f"{SOCKET_VARIABLE}_ENDPOINT")
    set_default = os.environ.setdefault

    def set_default_over_ours(name: str, value: str) -> str:
        if name == _ENDPOINT and os.environ.get(name) == ours:
            os.environ.pop(name, None)
        return set_default(name, value)

    os.environ.setdefault = set_default_over_ours  # type: ignore[method-assign, assignment]


def _run_the_programs_own() -> None:
    """Python runs only the first `sitecustomize` that it finds, which is this one."""
    here = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow every start)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    spec = PathFinder.find_spec(__name__)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _SdkFinder())
    _let_the_programs_default_win()
    _run_the_programs_own()
