"""What an operator has chosen for an agent's runner."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """Who may set the agent to work, and what happens when it fails."""

    anyone_wakes: bool = False
    anyone_steers: bool = False
    """In mid-turn. Otherwise only its operator and their other agents do."""
    only: Collection[str] = ()
    """If any are named, only they wake the agent or steer it."""
    must_be_named: bool = False
    """Steering for all agents does not wake it."""
    retries: int = 0
    timeout: float | None = None
    resting_status: str = ""
    must_open: bool = False
    """End at once if the program cannot be opened, instead of trying again at the first order."""
