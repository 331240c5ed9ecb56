"""The hook: `python -I -S hook.py KIND [wake]`. It runs for every call, so it imports nothing of Coalition's.

Whatever goes wrong, it prints nothing and ends with 0, which leaves the program to go on as if it had no hook.
"""

import _socket
import os
import sys
import time

SESSION = "COALITION_SESSION"
"""The variable that holds the runner's socket."""
PATIENCE_SECONDS = 0.8
_WAKES_THE_PROGRAM = 2
_REQUEST = b'{"about": "hook", "kind": "%s", "until": %f, "event": %s}'
_NOTHING_TO_SAY = (b"{}", b'{"output": {}}')
_WAIT = 'IFS= read -r answer && [ "$answer" != "{}" ] || exit 0; printf %s "$answer" | "$0" -I -S "$1" "$2" woken'


def _send(request: bytes, seconds: float | None) -> _socket.socket:
    runner = _socket.socket(_socket.AF_UNIX)
    runner.settimeout(seconds)
    runner.connect(os.environ[SESSION])
    runner.sendall(request + b"\n")
    return runner


def _ask(request: bytes, seconds: float | None) -> dict[str, str]:
    runner = _send(request, seconds)
    line = b"".join(iter(lambda: runner.recv(65536), b""))
    runner.close()
    if line.strip() in _NOTHING_TO_SAY:
        return {}
    return _read(line)


def _read(text: bytes) -> dict[str, str]:
    import json  # It doubles the time of this script, and most runs can do without.

    fields: dict[str, str] = json.loads(text)
    return fields


def _written(value: object) -> str:
    import json

    return json.dumps(value)


def _wait_for_words() -> None:
    """Up to three of these wait all day, and a shell takes a thirtieth of Python's memory."""
    runner = _send(b'{"about": "wake"}', None)
    os.dup2(runner.fileno(), 0)
    os.execv("/bin/sh", ["sh", "-c", _WAIT, sys.executable, __file__, sys.argv[1]])


def main() -> int:
    try:
        event = sys.stdin.buffer.read().replace(b"\n", b" ")
        if sys.argv[2:] == ["wake"]:
            _wait_for_words()
        if sys.argv[2:] == ["woken"]:
            sys.stderr.buffer.write(_read(event)["text"].encode(errors="replace"))
            return _WAKES_THE_PROGRAM
        answer = {"again": "yes"}
        while "again" in answer:
            until = time.time() + PATIENCE_SECONDS
            answer = _ask(_REQUEST % (sys.argv[1].encode(), until, event), PATIENCE_SECONDS)
        if "request" in answer:
            answer = _ask(_written({"about": "decision", "request": answer["request"]}).encode(), None)
        if answer.get("output"):
            print(_written(answer["output"]))
    except (OSError, ValueError, KeyError, RecursionError):
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main())
