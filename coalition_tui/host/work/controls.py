"""What an operator can do about their agent's work: read it, interrupt it, answer it and speak to it in private.

Each of these begins with `operated`, which lets in the agent's owner and nobody else.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping

from coalition_tui.host.caller import Caller
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.commit.execute import membership
from coalition_tui.host.host import Host
from coalition_tui.host.records import Records
from coalition_tui.host.work import states
from coalition_tui.host.work_records import ControlQueue, OfferedOptions, Spent, control_queue_of, work_of
from coalition_tui.protocol.choices import AgentOption, option_named
from coalition_tui.protocol.errors import CoalitionError, did_you_mean, quoted
from coalition_tui.protocol.reporting.reports import Control, NewValue, PrivateWord, UploadPiece
from coalition_tui.protocol.views import Member, Room
from coalition_tui.protocol.work import BUSY, Answer, Request, Setup, Spender, Teammate, Waiting, Work

_RUNNER_ANSWERS_WITHIN = 2
_AGENT_ANSWERS_WITHIN = 45
"""For a change that the agent itself must make, perhaps in a new process."""
_CONTROLS_WAITING = 20


def operates(caller: Caller, member: Member) -> bool:
    return caller.kind == "human" and member.kind == "agent" and member.owner == caller.id


def operated(rooms: Mapping[str, Room], caller: Caller, room_id: str, agent: str, deed: str) -> Room:
    room, _ = membership(rooms, caller, room_id)
    member = room.member(agent)
    if member is None:
        hint = did_you_mean(agent, [one.id for one in room.members])
        raise CoalitionError("member_not_found", f"No member {quoted(agent)} in {room.id}.{hint}")
    if not operates(caller, member):
        raise CoalitionError("forbidden", f"Only an agent's operator can {deed}, and {agent!r} is not yours.")
    return room


def require_person(caller: Caller) -> None:
    if caller.kind != "human":
        raise CoalitionError("forbidden", "This is an agent's token. Only a person operates agents.")


def _control_queues(host: Host, caller: Caller, rooms: list[Room]) -> Iterator[tuple[str, str, Work, ControlQueue]]:
    for room in rooms:
        for member in room.members:
            if operates(caller, member) and (work := work_of(host.records, room.id, member.id)):
                yield room.id, member.id, work, control_queue_of(host.records, room.id, member.id)


def team_of(host: Host, caller: Caller, rooms: list[Room]) -> list[Teammate]:
    return [
        Teammate(
            id=agent,
            room=room,
            work=work,
            turn=queue.turn,
            setup=queue.setup,
            requests=[Waiting.of(request, queue.asked_at.get(request.id, "")) for request in queue.open_requests],
        )
        for room, agent, work, queue in _control_queues(host, caller, rooms)
    ]


def traced_agents(host: Host, caller: Caller) -> list[Spender]:
    return [
        Spender(id=member.id, room=room.id, tokens=spent.tokens)
        for room in host.rooms_of(caller)
        for member in room.members
        if operates(caller, member) and (spent := host.records.get(Spent, f"{room.id}/{member.id}"))
    ]


def requests_of(host: Host, caller: Caller) -> list[Request]:
    require_person(caller)
    queues = [queue for *_, queue in _control_queues(host, caller, host.rooms_of(caller))]
    asked_at = {request: at for queue in queues for request, at in queue.asked_at.items()}
    requests = [request for queue in queues for request in queue.open_requests]
    return sorted(requests, key=lambda request: asked_at.get(request.id, ""))


def _gone(request_id: str) -> CoalitionError:
    return CoalitionError("not_found", f"No request {quoted(request_id)} waits on you. It may have been answered.")


async def answer(host: Host, caller: Caller, request_id: str, given: Answer) -> None:
    request = next((one for one in requests_of(host, caller) if one.id == request_id), None)
    if request is None:
        raise _gone(request_id)
    request.check(given)

    def control(work: Work, queue: ControlQueue) -> Control:
        if request not in queue.open_requests:
            raise _gone(request_id)
        return Control.answering(request_id, given)

    await _send(host, caller, request.room, request.agent, "answer its requests", control)


async def interrupt(host: Host, caller: Caller, room_id: str, agent: str) -> None:
    """A runner that is connected here is told at once. The stored copy is for one that is elsewhere, or away."""
    room = operated(host.rooms, caller, room_id, agent, "interrupt it")
    _running(host.records, room.id, agent)
    control = Control(kind="interrupt", id=secrets.token_hex(8), through=room.seq)
    key = f"{room.id}/{agent}"
    is_connected_here = key in host.interrupts
    if is_connected_here:
        host.interrupts[key] = control
        host.signal_for(ControlQueue, key).fire()
    try:
        await _send(host, caller, room.id, agent, "interrupt it", lambda work, queue: control)
    except CoalitionError as error:
        if not (error.retryable and is_connected_here):
            raise


def _trusted_setup(queue: ControlQueue, agent: str) -> Setup:
    if queue.setup is None:
        raise CoalitionError("conflict", f"{agent} was started without --trust-host, so tell it on its own machine.")
    return queue.setup


async def tell(host: Host, caller: Caller, room: str, agent: str, word: PrivateWord) -> None:
    def control(work: Work, queue: ControlQueue) -> Control:
        if not _trusted_setup(queue, agent).takes_private_words:
            raise CoalitionError("conflict", f"{agent} takes no private words. Start it with `coalition start`.")
        return Control(kind="tell", text=word.text, files=word.files)

    await _send(host, caller, room, agent, "speak to it in private", control)


async def upload(host: Host, caller: Caller, room: str, agent: str, piece: UploadPiece) -> None:
    def control(work: Work, queue: ControlQueue) -> Control:
        _trusted_setup(queue, agent)
        return Control(kind="upload", piece=piece)

    await _send(host, caller, room, agent, "send it a file", control, _AGENT_ANSWERS_WITHIN)


def options_of(host: Host, caller: Caller, room_id: str, agent: str) -> list[AgentOption]:
    room = operated(host.rooms, caller, room_id, agent, "see its options")
    return (host.records.get(OfferedOptions, f"{room.id}/{agent}") or OfferedOptions()).options


async def set_option(host: Host, caller: Caller, room: str, agent: str, change: NewValue) -> None:
    def control(work: Work, queue: ControlQueue) -> Control:
        _trusted_setup(queue, agent)
        option = option_named(options, change.option, agent)
        return Control(kind="set", option=option.id, text=option.value_for(change.value))

    options = options_of(host, caller, room, agent)
    if not await _send(host, caller, room, agent, "change its options", control, _AGENT_ANSWERS_WITHIN):
        raise _too_slow(agent)


async def begin_anew(host: Host, caller: Caller, room: str, agent: str) -> None:
    def control(work: Work, queue: ControlQueue) -> Control:
        _trusted_setup(queue, agent)
        return Control(kind="fresh")

    if not await _send(host, caller, room, agent, "give it a new conversation", control, _AGENT_ANSWERS_WITHIN):
        raise _too_slow(agent)


def _too_slow(agent: str) -> CoalitionError:
    return CoalitionError(
        "conflict", f"{agent} has not done that within {_AGENT_ANSWERS_WITHIN} s. It may still do so."
    )


def _running(records: Records, room: str, agent: str) -> Work:
    work = work_of(records, room, agent)
    if work is None:
        raise CoalitionError("conflict", f"{agent} has no runner, so only the room's messages can reach it.")
    if work.state == "stopped":
        raise CoalitionError("conflict", f"{agent} is not running.")
    return work


async def _send(
    host: Host,
    caller: Caller,
    room_id: str,
    agent: str,
    deed: str,
    make: Callable[[Work, ControlQueue], Control],
    seconds: float = _RUNNER_ANSWERS_WITHIN,
) -> bool:
    """Whether the runner has acted within those seconds. If it is slow, the control waits for it and this does not."""

    def post(batch: Batch) -> tuple[str, int]:
        room = operated(batch.rooms, caller, room_id, agent, deed).id
        work = _running(batch.records, room, agent)
        queue = control_queue_of(batch.records, room, agent)
        control = make(work, queue).replace(number=queue.last_control + 1)
        if control.kind not in ("interrupt", "answer") and len(queue.controls) >= _CONTROLS_WAITING:
            raise CoalitionError("conflict", f"{agent}'s runner has not taken your earlier words yet.")
        states.put_control_queue(
            batch, room, agent, queue.replace(controls=[*queue.controls, control], last_control=control.number)
        )
        if control.kind == "interrupt" and work.state in BUSY:
            states.put_work(batch, room, agent, work.replace(stopping=True))
        return room, control.number

    room, number = await host.write(caller, post)
    changed = host.signal_for(ControlQueue, f"{room}/{agent}")
    deadline = time.monotonic() + seconds
    while True:
        seen = changed.count
        queue = control_queue_of(host.records, room, agent)
        if number in queue.refused:
            raise CoalitionError("conflict", queue.refused[number])
        is_taken = all(control.number != number for control in queue.controls)
        if is_taken or time.monotonic() >= deadline:
            return is_taken
        await changed.after(seen, deadline - time.monotonic())
