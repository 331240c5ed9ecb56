"""Putting an agent's permission requests to whoever sits at a foreground runner's terminal."""

import asyncio
import os
import shlex
import sys
from contextlib import suppress

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.forms import FormField
from coalition_tui.protocol.text import one_line, spelled_out
from coalition_tui.protocol.work import Answer, Request
from coalition_tui.runner.room.agent_state import AgentState
from coalition_tui.tasks import until_one_ends


def request_text(request: Request) -> str:
    """Each line of the agent's is indented, so that none can pass for one of ours."""
    detail = spelled_out(request.detail).replace("\n", "\n  | ")
    asks = "asks for permission"
    below = [f"  {number}. {one_line(option.name)}" for number, option in enumerate(request.options, 1)]
    if request.fields is not None:
        asks = "asks a question"
        below = [line for field in request.fields for line in _field_lines(field)]
    return "\n".join([f"{request.agent} {asks} in {request.room} ({request.id}):", f"  | {detail}", *below])


def _field_lines(field: FormField) -> list[str]:
    lines = [f"  {one_line(field.name)}: {one_line(field.label)} ({field.takes})"]
    for choice in field.choices:
        about = f" ({one_line(choice.about)})" if choice.about else ""
        lines.append(f"    - {one_line(choice.label)}{about}")
    return lines


def how_to_answer(request: Request) -> str:
    if not request.options:
        return "Answer in its own terminal."
    no = f"coalition deny {request.id}"
    if request.fields is not None:
        values = [f"{shlex.quote(one_line(field.name))}=VALUE" for field in request.fields[:1]]
        return f"Answer with: {' '.join(['coalition answer', request.id, *values])}, or {no}"
    if request.not_whole:
        return f"Answer with: {no}"
    pick = " --option NAME" if len(request.options_of("allow_once")) != 1 else ""
    return f"Answer with: coalition allow {request.id}{pick}, or {no}"


def _is_in_front() -> bool:
    """A job in the background that touches its terminal is stopped."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return sys.stdin.isatty()


async def put_requests(state: AgentState) -> None:
    told: set[str] = set()
    while True:
        state.requests_changed.clear()
        waiting = state.requests
        if waiting and _is_in_front():
            await until_one_ends(_ask(state, waiting[0]), _until_gone(state, waiting[0]))
            continue
        for request in waiting:
            if request.id not in told:
                state.say(f"waits for your answer to {request.id}. See `coalition requests`.")
        told = {request.id for request in waiting}
        await state.requests_changed.wait()


async def _until_gone(state: AgentState, request: Request) -> None:
    while request in state.requests:
        await state.requests_changed.wait()
        state.requests_changed.clear()
    state.say(f"{request.id} waits no longer.")


async def _ask(state: AgentState, request: Request) -> None:
    import termios

    with suppress(termios.error):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed before the question is no answer to it.
    print(f"\a{request_text(request)}", file=sys.stderr)
    if request.fields is not None:
        print(how_to_answer(request), file=sys.stderr, flush=True)
        await asyncio.Future()
    while True:
        print("A number, perhaps with a reason after it, or Enter to refuse:", file=sys.stderr, flush=True)
        number, _, reason = (await _typed_line()).partition(" ")
        options = {str(at): option for at, option in enumerate(request.options, 1)}
        if option := options.get(number) if number else request.refusal:
            with suppress(CoalitionError):  # Another answer came first.
                state.answer(request.id, Answer(option=option.id, reason=reason.strip()[:4000]))
            return


async def _typed_line() -> str:
    loop = asyncio.get_running_loop()
    typed = asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    line = os.read(sys.stdin.fileno(), 4096)
    if not line:  # Ctrl+D is no answer.
        await asyncio.Future()
    return line.decode(errors="replace").strip()
