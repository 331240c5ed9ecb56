"""What a feature gives a host. Everything in it is optional."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from coalition_tui.host.feature import FeatureHooks
from coalition_tui.host.tools.tool import Tool


@dataclass(frozen=True)
class HostFeature(FeatureHooks):
    """A feature on the host: its rules and hooks, its tools for agents, and its routes."""

    tools: Sequence[Tool[Any]] = ()
    routes: APIRouter | None = None
