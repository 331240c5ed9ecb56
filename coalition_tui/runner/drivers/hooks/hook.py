"""The hook: `python -I -S hook.py KIND [wake]`. It runs for every call, so it imports nothing of Coalition's.

Whatever goes wrong, it prints nothing and ends with 0, which leaves the program to go on as if it had no hook.
"""

import _socket
import json
import os
import sys
import time

SESSION = "COALITION_SESSION"
"""The variable that holds the runner's socket."""
PATIENCE_SECONDS = 0.8
_WAKES_THE_PROGRAM = 2
_WAIT = 'IFS= read -r answer && [ "$answer" != "{}" ] || exit 0; printf %s "$answer" | "$0" -I -S "$1" "$2" woken'


def _send(request: dict[str, object], seconds: float | None) -> _socket.socket:
    runner = _socket.socket(_socket.AF_UNIX)
    runner.settimeout(seconds)
    runner.connect(os.environ[SESSION])
    runner.sendall(json.dumps(request).encode() + b"\n")
    return runner


def _ask(request: dict[str, object], seconds: float | None) -> dict[str, str]:
    runner = _send(request, seconds)
    answer: dict[str, str] = json.loads(b"".join(iter(lambda: runner.recv(65536), b"")))
    runner.close()
    return answer


def _wait_for_words() -> None:
    """Up to three of these wait all day, and a shell takes a thirtieth of Python's memory."""
    runner = _send({"about": "wake"}, None)
    os.dup2(runner.fileno(), 0)
    os.execv("/bin/sh", ["sh", "-c", _WAIT, sys.executable, __file__, sys.argv[1]])


def main() -> int:
    try:
        event = json.loads(sys.stdin.buffer.read())
        if sys.argv[2:] == ["wake"]:
            _wait_for_words()
        if sys.argv[2:] == ["woken"]:
            sys.stderr.buffer.write(event["text"].encode(errors="replace"))
            return _WAKES_THE_PROGRAM
        answer = {"again": "yes"}
        while "again" in answer:
            until = time.time() + PATIENCE_SECONDS
            answer = _ask({"about": "hook", "kind": sys.argv[1], "event": event, "until": until}, PATIENCE_SECONDS)
        if "request" in answer:
            answer = _ask({"about": "decision", "request": answer["request"]}, None)
        if answer.get("output"):
            print(json.dumps(answer["output"]))
    except (OSError, ValueError, KeyError, RecursionError):
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main())
