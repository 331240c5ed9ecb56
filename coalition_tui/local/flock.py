"""Locks that the app takes before its first frame. They are the same as filelock's, without its slow import."""

import fcntl
import os
from pathlib import Path


def take(path: Path, *, wait: bool = False) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another has it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def release(descriptor: int | None) -> None:
    if descriptor is not None:
        os.close(descriptor)
