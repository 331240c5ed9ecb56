"""`set`: a running agent's model, mode and other options."""

from typing import TYPE_CHECKING, Annotated

import typer

from coalition_tui.shell.options import AsJson, InRoom, MemberId, Server, note, print_json
from coalition_tui.shell.place import Place

if TYPE_CHECKING:
    from coalition_tui.protocol.choices import AgentOption

commands = typer.Typer()


@commands.command("set")
def set_option(
    agent: MemberId,
    option: Annotated[str | None, typer.Argument(metavar="[OPTION]", help="Such as model or mode.")] = None,
    value: Annotated[str | None, typer.Argument(metavar="[VALUE]", help="Leave it out to see the choices.")] = None,
    room: InRoom = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Change a running agent's model, mode or other option. With only an id, list them."""
    import asyncio

    from coalition_tui.protocol.choices import option_named
    from coalition_tui.protocol.ids import parse_id
    from coalition_tui.protocol.text import one_line

    place = Place.find(server=server).as_person("change an agent's options")
    agent = parse_id(agent.removeprefix("@"))

    async def change_or_read() -> list["AgentOption"]:
        async with place.operator() as operator:
            mate = await operator.find_one(agent, place.room_meant(agent, room))
            if option is None:
                return await operator.options(mate)
            if value is None:
                return [option_named(await operator.options(mate), option, agent)]
            return [await operator.set_option(mate, option, value)]

    options = asyncio.run(change_or_read())
    if as_json:
        print_json({"options": [one.wire() for one in options]})
    elif value is not None:
        print(one_line(f"{agent}'s {options[0].id} is now {options[0].label}."))
    elif option is not None:
        _print_choices(options[0])
    elif options:
        _print_options(options)
    else:
        note(f"{agent} offers no option that can be changed from here.")


def _print_options(options: list["AgentOption"]) -> None:
    from coalition_tui.protocol.choices import listed
    from coalition_tui.protocol.text import one_line

    for option in options:
        print(one_line(f"{option.id}: {option.label}"))
        print(f"  one of {listed(option.choices, '')}")


def _print_choices(option: "AgentOption") -> None:
    from coalition_tui.protocol.text import one_line

    for choice in option.choices:
        mark = "*" if choice.value == option.value else " "
        print(f"{mark} {one_line(choice.label):<28} {one_line(choice.about)}".rstrip())
