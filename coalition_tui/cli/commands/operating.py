"""`requests`, `allow`, `deny`, `answer`, `interrupt` and `tell`: what an operator does about an agent at work."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.protocol.errors import CoalitionError, quoted
from coalition_tui.shell.options import AsJson, InRoom, MemberId, Server, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.protocol.work import Option, Request

commands = typer.Typer()
RequestId = Annotated[str, typer.Argument(metavar="REQUEST", help="Its id, from `coalition requests`.")]
Always = Annotated[bool, typer.Option("--always", help="For later requests like it too, where the agent offers that.")]
Named = Annotated[str | None, typer.Option("--option", metavar="NAME", help="One of its options, by name or number.")]
_STOP_SECONDS = 5


@commands.command()
def requests(as_json: AsJson = False, server: Server = None) -> None:
    """Show what your agents ask: permissions and questions."""
    import asyncio

    from coalition_tui.protocol.work import Request
    from coalition_tui.runner.terminal_requests import how_to_answer, request_text

    async def read() -> list[Request]:
        async with Place.find(server=server).as_person("read requests").operator() as operator:
            return await operator.requests()

    waiting = asyncio.run(read())
    if as_json:
        print_json({"requests": [request.model_dump(exclude={"nonce"}) for request in waiting]})
        return
    for request in waiting:
        print(f"{request_text(request)}\n  {how_to_answer(request)}\n")
    if not waiting:
        note("No request waits on you.")


@commands.command()
def allow(request: RequestId, always: Always = False, option: Named = None, server: Server = None) -> None:
    """Allow what an agent asks for. Where it offers several ways to, name one."""
    _answer(Place.find(server=server), request, "allow", always=always, named=option)


@commands.command()
def deny(
    request: RequestId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Tell the agent why, or what to do instead.")] = "",
    always: Always = False,
    option: Named = None,
    server: Server = None,
) -> None:
    """Refuse what an agent asks for, or decline its question."""
    _answer(Place.find(server=server), request, "reject", always=always, named=option, reason=reason)


@commands.command()
def answer(
    request: RequestId,
    values: Annotated[
        list[str] | None, typer.Argument(metavar="FIELD=VALUE...", help="To pick several, give a field several times.")
    ] = None,
    server: Server = None,
) -> None:
    """Answer an agent's question."""
    import asyncio

    from coalition_tui.protocol.text import one_line
    from coalition_tui.protocol.work import Answer

    given: dict[str, list[str]] = {}
    for pair in values or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise CoalitionError(
                "usage", f"Write FIELD=VALUE, not {quoted(pair)}. `coalition requests` has the fields."
            )
        given.setdefault(name, []).append(value)

    async def send() -> None:
        async with Place.find(server=server).as_person("answer a question").operator() as operator:
            question = await operator.request(request.strip().lower())
            await operator.answer(question, Answer.to_a_question(given))
            print(one_line(f"Answered {question.agent}: {question.title}"))

    asyncio.run(send())


def _chosen(request: "Request", verb: str, *, always: bool, named: str | None) -> "Option":
    """The one option that the command means. It never guesses."""
    from coalition_tui.runner.terminal_requests import how_to_answer

    if verb == "allow" and request.fields is not None:
        raise CoalitionError("invalid", f"That is a question. {how_to_answer(request)}")
    if verb == "allow" and request.not_whole:
        raise CoalitionError("forbidden", f"That request cannot be allowed. {request.not_whole}")
    if named is None:
        fitting = request.options_of(f"{verb}_{'always' if always else 'once'}")
    else:
        wanted = named.strip().casefold()
        by_name = [option for option in request.options if option.name.strip().casefold() == wanted]
        by_id = [option for option in request.options if option.id.casefold() == wanted]
        by_number = [option for number, option in enumerate(request.options, 1) if str(number) == wanted]
        fitting = by_name or by_id or by_number
    if verb == "reject":
        fitting = [option for option in fitting if option.kind.startswith("reject")][:1]
    if len(fitting) == 1:
        return fitting[0]
    if not request.options:
        raise CoalitionError("invalid", f"{request.agent} can be answered only in its own terminal.")
    problem = "does not offer that answer"
    if fitting:
        problem = "offers several such answers"
    elif named is None and not always:
        problem = "offers no answer for just this once"
    others = [option for option in request.options if option.kind.startswith(verb)] or request.options
    offered = ", ".join(f'"{option.name}" ({option.id})' for option in others)
    raise CoalitionError("invalid", f"{request.agent} {problem}. Pick one with --option NAME: {offered}.")


def _answer(place: Place, request_id: str, verb: str, *, always: bool, named: str | None, reason: str = "") -> None:
    import asyncio

    from coalition_tui.protocol import limits
    from coalition_tui.protocol.text import one_line
    from coalition_tui.protocol.work import Answer

    if len(reason) > limits.TOPIC:
        raise CoalitionError("invalid", f"A reason can have {limits.TOPIC:,} characters.")

    async def send() -> None:
        async with place.as_person("answer a request").operator() as operator:
            request = await operator.request(request_id.strip().lower())
            option = _chosen(request, verb, always=always, named=named)
            await operator.answer(request, Answer(option=option.id, reason=reason))
            print(one_line(f'Answered "{option.name}" to {request.agent}: {request.title}'))

    asyncio.run(send())


@commands.command()
def interrupt(
    agent: Annotated[str | None, typer.Argument(metavar="[ID]", help="The agent's id.")] = None,
    every: Annotated[bool, typer.Option("--all", help="All of your agents.")] = False,
    room: InRoom = None,
    server: Server = None,
) -> None:
    """End an agent's turn and drop its order. It goes on listening."""
    import asyncio

    from coalition_tui.protocol.ids import parse_id

    if bool(agent) == every:
        raise CoalitionError("usage", "Give an agent's id, or --all.")
    place = Place.find(server=server).as_person("interrupt an agent")
    if place.ssh:
        place.run_on_the_far_machine("interrupt")
    agent = agent and parse_id(agent.removeprefix("@"))
    asyncio.run(_interrupt(place, agent, place.room_meant(agent or "", room)))


async def _interrupt(place: Place, agent: str | None, room: str | None) -> None:
    from coalition_tui.protocol.work import BUSY
    from coalition_tui.runner.process.crash_record import end_leftovers

    without_a_runner = await end_leftovers(place.home, agent, room)
    for one in without_a_runner:
        print(f"{one}'s runner is gone. What it had left running has been ended.")
    if agent and without_a_runner:
        return
    async with place.operator() as operator:
        for mate in await operator.interrupt(agent, room):
            if mate.remark:
                print(f"{mate.id} {mate.remark}")
            elif mate.work.state not in BUSY:
                print(f"{mate.id} was not working.")
            elif mate.setup and mate.setup.interrupt_means:
                print(f"{mate.id} is stopping: {mate.setup.interrupt_means}")
            elif await operator.has_stopped(mate, _STOP_SECONDS):
                print(f"{mate.id} has stopped its turn.")
            else:
                raise CoalitionError("conflict", f"{mate.id} is still stopping. `coalition end {mate.id}` ends it.")
        if operator.host_is_away:
            note("The host does not answer, so only your agents on this machine were reached.")


@commands.command()
def tell(
    agent: MemberId,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words for it alone, or one of its own commands.")],
    attach: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A file or a picture to send.")] = None,
    room: InRoom = None,
    wait: Annotated[bool | None, typer.Option(help="Wait for the answer.  [default: unless it is working]")] = None,
    server: Server = None,
) -> None:
    """Speak to your agent in private. Neither your words nor its answer leave an event."""
    import asyncio

    from coalition_tui.connection.uploads import read_files, upload_for
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.protocol.text import check_text, clean
    from coalition_tui.protocol.work import BUSY

    place = Place.find(server=server).as_person("speak to an agent in private")
    agent = parse_id(agent.removeprefix("@"))
    words = check_text(" ".join(text))
    attached = read_files(map(str, attach or ()))

    async def say() -> None:
        async with place.operator() as operator:
            mate = await operator.find_one(agent, place.room_meant(agent, room))
            uploads = await upload_for(operator, mate, words, attached)
            is_busy = mate.work.state in BUSY
            if mate.work.paused:
                note(f"{mate.id} is paused or muted. It gets this once that is lifted.")
            elif is_busy:
                note(f"Queued until its turn ends. `coalition interrupt {mate.id}` delivers it now.")
            has_nowhere_else_to_show = operator.is_direct(mate)
            waits = (has_nowhere_else_to_show or not (is_busy or mate.work.paused)) if wait is None else wait
            answer = await operator.tell(mate, words, uploads, wait=waits)
            if answer is not None:
                print(clean(answer))
            elif waits:
                note(f"{mate.id} asks you something first. See `coalition requests`.")

    asyncio.run(say())
