"""When a file came into being. Unlike its other times, that outlasts a move and is not copied."""

import ctypes
import os
import struct
from pathlib import Path

# From Linux's statx(2), which Python does not offer.
_HERE = -100
_NO_FOLLOWING = 0x100
_BIRTH_TIME = 0x800
_BIRTH_TIME_OFFSET = 80
_statx = getattr(ctypes.CDLL(None), "statx", None)


def born_ns(path: Path) -> int:
    """Where the disk does not tell, when it was last written."""
    status = path.lstat()
    if birth := getattr(status, "st_birthtime", None):
        return int(birth * 1e9)
    answer = ctypes.create_string_buffer(256)
    has_answered = _statx and _statx(_HERE, os.fsencode(path), _NO_FOLLOWING, _BIRTH_TIME, answer) == 0
    if has_answered and struct.unpack_from("I", answer)[0] & _BIRTH_TIME:
        seconds, nanoseconds = struct.unpack_from("qI", answer, _BIRTH_TIME_OFFSET)
        return int(seconds * 10**9 + nanoseconds)
    return status.st_mtime_ns
