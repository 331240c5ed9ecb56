"""The hook: `python -I -S hook.py KIND [wake]`. It runs for every call, so it imports nothing of Coalition's.

Whatever goes wrong, it prints nothing and ends with 0, which leaves the program to go on as if it had no hook.
"""

import json
import os
import socket
import sys
import time

SESSION = "COALITION_SESSION"
"""The variable that holds the runner's socket."""
PATIENCE_SECONDS = 0.8
_WAKES_THE_PROGRAM = 2


def _ask(request: dict[str, object], seconds: float | None) -> dict[str, str]:
    with socket.socket(socket.AF_UNIX) as runner:
        runner.settimeout(seconds)
        runner.connect(os.environ[SESSION])
        runner.sendall(json.dumps(request).encode() + b"\n")
        answer: dict[str, str] = json.loads(runner.makefile("rb").readline())
        return answer


def main() -> int:
    try:
        event = json.loads(sys.stdin.buffer.read())
        if len(sys.argv) > 2:
            text = _ask({"about": "wake"}, None)["text"]
            sys.stderr.buffer.write(text.encode(errors="replace"))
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
