"""Qwen Code over ACP."""

import json
from collections.abc import Sequence
from dataclasses import replace

from coalition_tui.protocol.choices import MODEL, AgentOption
from coalition_tui.protocol.parsing.loose_json import Json, as_count, as_text, objects_in, part
from coalition_tui.runner.drivers.acp.calls import ToolCall
from coalition_tui.runner.drivers.acp.dialect import AcpDialect
from coalition_tui.runner.drivers.acp.wire import schema
from coalition_tui.runner.drivers.launch import Launch
from coalition_tui.runner.drivers.room_tools import SERVER, USES_TOOLS_UNASKED


class QwenAcp(AcpDialect):
    """`qwen --acp`."""

    login = "qwen"
    runs_commands_apart = True
    fetches_steering = "craft/drainMidTurnQueue"
    lists_commands = True

    async def prepare(self, launch: Launch) -> Launch:
        # Without `alwaysLoadTools` the model would have to search for the tools first.
        servers = {"mcpServers": {SERVER: launch.tools.server | {"alwaysLoadTools": True}}}
        denied = [
            f"{tool}(/{path}{below})"
            for path in launch.off_limits
            for tool in ("Read", "Edit")
            for below in ("", "/**")
        ]
        flags = ["--mcp-config", json.dumps(servers), "--allowed-tools", f"mcp__{SERVER}", "--exclude-tools", *denied]
        return replace(
            launch,
            command=[*launch.command, *flags],
            session={"mcpServers": []},
            sigils="",
            about_tools=USES_TOOLS_UNASKED,
        )

    def tool_name(self, call: ToolCall) -> str:
        return as_text(call.meta.get("toolName"))

    def is_a_question(self, call: ToolCall) -> bool:
        return call.meta.get("qwenInteractionKind") == "user_question"

    def with_answers(self, outcome: Json, answers: list[str]) -> Json:
        return outcome | {"answers": {str(number): answer for number, answer in enumerate(answers) if answer}}

    def steering_reply(self, texts: list[str]) -> Json:
        """It would drop all past its tenth message, so they go as one."""
        return {"messages": ["\n".join(texts)] if texts else [], "hasQueuedPrompt": False}

    def goes_on(self, call: ToolCall) -> bool:
        return part(call.arguments, "is_background") is True

    def request_tokens_in(self, update: object) -> int:
        if isinstance(update, schema.AgentMessageChunk):
            return as_count(part(update.field_meta, "usage", "totalTokens"))
        return 0

    def context_size(self, opened: Json, options: Sequence[AgentOption]) -> int:
        in_use = [option.value for option in options if option.id == MODEL]
        for model in objects_in(part(opened, "models", "availableModels")):
            if model.get("modelId") in in_use:
                return as_count(part(model, "_meta", "contextLimit"))
        return 0
