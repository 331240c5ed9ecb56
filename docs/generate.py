"""`make docs`: fill each `<!-- generated: NAME -->` block of docs/reference from the code."""

import asyncio
import inspect
import re
from pathlib import Path

import typer

from coalition_tui import client, embed, features
from coalition_tui.cli.parser import cli
from coalition_tui.host.tools.room_tools import ROOM_TOOLS
from coalition_tui.local.home import Home
from coalition_tui.local.settings import Settings
from coalition_tui.tui.action import SCOPES
from coalition_tui.tui.all_actions import keymap_for

PAGES = sorted(Path(__file__).parent.rglob("*.md"))


def table(headings, rows):
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n"
        for row in (headings, ["---"] * len(headings), *rows)
    )


def code(*texts):
    return " ".join(f"`{text}`" for text in texts if text)


def keys():
    actions = keymap_for(features.for_app(), Settings(), Home.find()).actions
    scopes = SCOPES | {feature.tab.name: feature.tab.title for feature in features.for_app() if feature.tab}

    def rows(scope):
        for one in actions.values():
            if one.scope == scope and (one.keys or one.slash):
                yield code(*one.keys), code(one.slash and f"/{one.slash} {one.usage}".strip()), one.title, code(one.id)

    return "\n".join(
        f"## {title}\n\n{table(['Keys', 'Command', 'Does', 'Action'], rows(scope))}" for scope, title in scopes.items()
    )


async def all_tools():
    async with embed.running_host() as embedded:
        return [*ROOM_TOOLS, *(tool for feature in embedded._started.host.features for tool in feature.tools)]


def tools():
    def row(tool):
        fields = {name: field for name, field in tool.arguments.model_fields.items() if name != "room"}
        arguments = (name + ("" if field.is_required() else "?") for name, field in fields.items())
        return (
            code(tool.name),
            code(*arguments),
            f"{tool.description} Polled." if tool.polled else tool.description,
            code(*tool.public),
        )

    return table(
        ["Tool", "Arguments", "Does", "Values shown"],
        map(row, asyncio.run(all_tools())),
    )


def commands():
    def rows(command, words):
        arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
        options = [name for one in command.params for name in (*one.opts, *one.secondary_opts) if name.startswith("--")]
        if command.params or not hasattr(command, "commands"):
            yield code(" ".join([*words, *arguments])), " ".join(command.help.split()), code(*options)
        for name, inner in getattr(command, "commands", {}).items():
            yield from () if inner.hidden else rows(inner, [*words, name])

    return table(["Command", "Does", "Options"], rows(typer.main.get_command(cli), ["coalition"]))


def python():
    def row(name, function):
        parameters = list(inspect.signature(function).parameters.values())
        plain = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
        return code(f"{name}{inspect.Signature(plain)}"), " ".join(inspect.getdoc(function).split())

    methods = [
        row(f"{owner.__name__}.{name}", member)
        for owner in (client.Client, client.TableSeat, embed.EmbeddedHost)
        for name, member in vars(owner).items()
        if inspect.isfunction(member) and not name.startswith("_")
    ]
    return table(["Call", "Does"], [row("connect", client.connect), row("running_host", embed.running_host), *methods])


def settings():
    rows = (
        (
            code(name),
            code(str(field.default)) if isinstance(field.default, str | int | float) else "",
            field.description,
        )
        for name, field in Settings.model_fields.items()
    )
    return table(["Setting", "Default", "Meaning"], rows)


def filled(text):
    blocks = {block.__name__: block for block in (keys, tools, commands, python, settings)}
    pattern = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda match: f"{match[1]}\n{blocks[match[2]]()}\n{match[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
