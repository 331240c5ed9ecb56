"""Waiting for the program's imports. One that uses none of these libraries pays next to nothing."""

from __future__ import annotations

import importlib.util
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import ENDPOINT_VARIABLE

# After each of these modules has loaded, this function of ours is given it.
_WATCHERS = {
    "opentelemetry.sdk.trace": "own_spans.watch_providers",
    "pydantic_ai.agent": "for_pydantic_ai.watch_runs",
    "pydantic_ai.models": "for_pydantic_ai.watch_models",
    "pydantic_ai.toolsets.abstract": "for_pydantic_ai.watch_tools",
    "langchain_core.tracers.context": "for_langchain.watch_callbacks",
    "agents.run": "for_openai_agents.watch_runs",
    "agents.models.interface": "for_openai_agents.watch_models",
    "agents.tool": "for_openai_agents.watch_tools",
    "openai._base_client": "for_clients.watch_requests",
    "anthropic._base_client": "for_clients.watch_requests",
}
_ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"


def _ours(name: str) -> ModuleType:
    return importlib.import_module(f".{name}", __package__)


class _WatchingLoader:
    """Loads a module with its own loader, and then watches it."""

    def __init__(self, loader: object) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        __tracebackhide__ = True
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[assignment, union-attr]
        self._loader.exec_module(module)  # type: ignore[attr-defined]
        file, function = _WATCHERS[module.__name__].split(".")
        with suppress(Exception):
            getattr(_ours(file), function)(module)


class _LibraryFinder:
    """The first of Python's finders. It finds nothing itself."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _WATCHERS:
            return None
        others = [finder for finder in sys.meta_path if finder is not self]
        for finder in others:
            spec = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)  # type: ignore[arg-type]
            if spec and hasattr(spec.loader, "exec_module"):
                spec.loader = _WatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _ClientFinder:
    """The last of Python's finders. Where Coalition is not installed, it offers `traced` and `trace_calls`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in ("coalition_tui", "coalition_tui.client"):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "coalition_tui.client":
            functions = _ours("functions")
            vars(module).update(traced=functions.traced, trace_calls=functions.trace_calls)


def _let_the_programs_default_win() -> None:
    """Where `watch` has set the endpoint for want of one, the program's own `setdefault` must still count."""
    ours = os.environ.get(ENDPOINT_VARIABLE)
    set_default = os.environ.setdefault

    def set_default_over_ours(name: str, value: str) -> str:
        if name == _ENDPOINT and os.environ.get(name) == ours:
            os.environ.pop(name, None)
        return set_default(name, value)

    os.environ.setdefault = set_default_over_ours  # type: ignore[method-assign, assignment]


def install() -> None:
    sys.meta_path.insert(0, _LibraryFinder())
    sys.meta_path.append(_ClientFinder())
    _let_the_programs_default_win()
