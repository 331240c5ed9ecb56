"""Serving the operations over standard input and output, for an app on another machine.

Each line in is `{id, name, arguments, options}`, or `{id, stop}`. Each line out has the `id`, and `say`, `result` or
`error`.
"""

import json
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import validate_call
from pydantic_core import to_jsonable_python

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.review.operations import OPERATIONS
from coalition_tui.review.workbench import Workbench

_writing = threading.Lock()


def _send(request_id: int, **answer: Any) -> None:
    with _writing, suppress(OSError):
        print(json.dumps({"id": request_id, **answer}), flush=True)


def _carry_out(bench: Workbench, request: dict[str, Any]) -> None:
    try:
        if request["name"] not in OPERATIONS:
            raise CoalitionError("not_found", "The far machine has another version of Coalition. Upgrade it.")
        checked = validate_call(OPERATIONS[request["name"]])
        result = checked(bench, *request["arguments"], **request["options"])
        _send(request["id"], result=to_jsonable_python(result))
    except CoalitionError as error:
        _send(request["id"], **error.body())
    except Exception as error:  # Or the app would wait for ever.
        _send(request["id"], **CoalitionError("internal", f"On the far machine: {error}").body())


def serve(bench: Workbench) -> None:
    """Until the input ends, which stops all that still runs."""
    stops: dict[int, threading.Event] = {}

    def run(request: dict[str, Any], stop: threading.Event) -> None:
        _carry_out(replace(bench, say=lambda text: _send(request["id"], say=text), is_stopped=stop.is_set), request)
        del stops[request["id"]]

    try:
        for request in map(json.loads, sys.stdin):
            if "stop" not in request:
                stop = stops[request["id"]] = threading.Event()
                threading.Thread(target=run, args=(request, stop)).start()
            elif running := stops.get(request["id"]):
                running.set()
    finally:
        for stop in list(stops.values()):
            stop.set()
