"""Launching Claude Code's adapter."""

from dataclasses import replace

from coalition_tui.runner.kinds import SERVER
from coalition_tui.runner.program import NotStarted
from coalition_tui.runner.vendors.claude import settings
from coalition_tui.runner.vendors.launch import USES_TOOLS_UNASKED, Launch


async def prepare(launch: Launch) -> Launch:
    if file := settings.untrusted_settings(launch.folder, launch.project):
        raise NotStarted(
            "its folder is not trusted",
            f"Claude Code's adapter would follow {file} without asking. "
            f"Run `claude` in {launch.project} once and trust the folder, or use `coalition wrap claude`.",
        )
    options = {
        "mcpServers": launch.tools.for_claude(),
        "allowedTools": [f"mcp__{SERVER}"],
        "verbatimPrompts": True,  # Or any @path in the room's text would attach that file.
        "settings": {
            "permissions": {"deny": settings.deny_rules(launch.off_limits)},
            "disabledMcpjsonServers": settings.unapproved_servers(launch.folder, launch.project),
        },
    }
    # Only this message tells the id of the conversation that a plan's "clear context" begins.
    wanted_messages = [{"type": "system", "subtype": "init"}]
    session = {"mcpServers": [], "_meta": {"claudeCode": {"options": options, "emitRawSDKMessages": wanted_messages}}}
    return replace(launch, session=session, sigils="", about_tools=USES_TOOLS_UNASKED)
