"""Claude Code over ACP."""

from dataclasses import replace

from coalition_tui.protocol.parsing.loose_json import as_text, part
from coalition_tui.runner.drivers.acp.calls import CallUpdate, ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect, BackgroundCommand, CutOffSteer
from coalition_tui.runner.drivers.driver import NotStarted
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER, USES_TOOLS_UNASKED
from coalition_tui.runner.vendors.claude import settings
from coalition_tui.runner.vendors.claude.background_commands import OutputFile

# An `@path` that begins a word attaches that file. The option `verbatimPrompts` would stop that too, but with it a
# steer waits for the running command to end, and a turn begins without the list of skills.
_SIGILS = r'(?<![A-Za-z0-9"])@'
_TASK_LIST = "CLAUDE_CODE_ENABLE_TODO_TOOLS"
"""Without it, a model that a program drives is not offered the task list, which fills the plan."""


class ClaudeAcp(AcpDialect):
    """claude-agent-acp."""

    login = "claude /login"
    runs_commands_apart = True
    names_its_messages = True
    seconds_of_thought = 300
    lists_commands = True
    embeds_safely = False

    async def prepare(self, launch: Launch) -> Launch:
        if file := settings.untrusted_settings(launch.folder, launch.project):
            raise NotStarted(
                "its folder is not trusted",
                f"Claude Code's adapter would follow {file} without asking. "
                f"Run `claude` in {launch.project} once and trust the folder, or use `coalition wrap claude`.",
            )
        options = {
            "mcpServers": settings.mcp_servers(launch.tools),
            "allowedTools": [f"mcp__{SERVER}"],
            "settings": {
                "permissions": {"deny": settings.deny_rules(launch.off_limits)},
                "disabledMcpjsonServers": settings.unapproved_servers(launch.folder, launch.project),
            },
        }
        # Only this message tells the id of the conversation that a plan's "clear context" begins.
        wanted_messages = [{"type": "system", "subtype": "init"}]
        session = {
            "mcpServers": [],
            "_meta": {"claudeCode": {"options": options, "emitRawSDKMessages": wanted_messages}},
        }
        environment = {_TASK_LIST: "1"} | launch.environment
        return replace(launch, environment=environment, session=session, sigils=_SIGILS, about_tools=USES_TOOLS_UNASKED)

    def has_dropped(self, steer: CutOffSteer) -> bool:
        """It breaks off a model request for a steer, so only one that waited for a call can be unread."""
        return steer.came_during_a_call and not steer.model_went_on

    def conversation_in(self, method: str, parameters: object) -> str | None:
        """A plan's "clear context" goes on in a new conversation, which is then the one to come back to."""
        if method == "_claude/sdkMessage":
            return as_text(part(parameters, "message", "session_id"))
        return None

    def background_command(self, call: ToolCall, update: CallUpdate) -> BackgroundCommand | None:
        if call.name == "Bash":
            return OutputFile.named_in(update.raw_output)
        return None
