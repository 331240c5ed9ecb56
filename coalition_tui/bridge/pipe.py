"""A coding agent's MCP server: `python -I -S pipe.py SOCKET`. It only passes bytes to and from the agent's runner.

It runs beside every agent, so it imports nothing of Coalition's, and of Python's only what is written in C.
"""

import _socket
import os
import select
import sys

_BYTES = 65536


def main() -> None:
    runner = _socket.socket(_socket.AF_UNIX)
    runner.connect(sys.argv[1])
    sources = [0, runner.fileno()]
    while True:
        ready = select.select(sources, [], [])[0]
        if runner.fileno() in ready:
            answers = runner.recv(_BYTES)
            if not answers:
                return
            while answers:
                answers = answers[os.write(1, answers) :]
        elif requests := os.read(0, _BYTES):
            runner.sendall(requests)
        else:
            runner.shutdown(_socket.SHUT_WR)
            sources.remove(0)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"coalition: This agent's runner does not answer: {error.strerror}.")
