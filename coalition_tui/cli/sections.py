"""The list of commands in `--help`, grouped by what a person wants to do."""

from typing import Any

from typer.core import TyperGroup

_WAYS_IN = {
    "start": "Run a coding agent in the background. Begin here.",
    "wrap": "Stay in a coding agent's own interface, joined to a room.",
    "connect": "Give any other MCP client the room's tools.",
    "run": "Have a script answer whenever the room calls on it.",
    "watch": "See the tool and model calls of an agent that you write.",
    "tap": "See what passes between a client and an MCP server.",
}
_SECTIONS = {
    "Open the app": "open demo web",
    "Bring in an agent": " ".join(_WAYS_IN),
    "Run your agents": "agents requests allow deny answer interrupt tell set fork retry end",
    "Give them tasks": "task tasks",
    "Review their work": "project changes undo redo check land update mend",
    "Look into their calls": "calls compare tools call",
    "Rooms, from a script": "rooms new say tail export import",
    "Other people": "serve invite join servers token rotate revoke",
    "Look after the host": "doctor logs restart stop backup archive purge migrate",
    "Used by the set-ups that connect prints": "mcp allow-room-tools",
}
_OF_FEATURES = "Only if you use the Table or the party"


class InSections(TyperGroup):
    """The root command, whose help lists the others in sections."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        unlisted = {name: command for name, command in self.commands.items() if not command.hidden}
        sections = {title: {name: unlisted.pop(name) for name in names.split()} for title, names in _SECTIONS.items()}
        for title, commands in (sections | {_OF_FEATURES: unlisted}).items():
            rows = [(name, _WAYS_IN.get(name) or one.get_short_help_str(200)) for name, one in commands.items()]
            with formatter.section(title):
                formatter.write_dl(rows)
