"""An agent on the official ACP library. It asks for a permission, and says what it was answered."""

import asyncio
import os

import acp
from acp import schema


class Agent:
    turns = 0

    def on_connect(self, connection):
        self.client = connection

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        return schema.NewSessionResponse(session_id="one")

    async def prompt(self, session_id, prompt, **_):
        self.turns += 1
        text = prompt[0].text
        if "crash" in text.partition("# Unread")[2] and self.turns > 1:
            os._exit(1)
        if self.turns == 3:
            raise acp.RequestError(-32000, "rate-limited")
        await self.client.session_update(
            session_id, schema.ToolCallStart(tool_call_id="t", title="Reading secrets.txt")
        )
        options = [
            schema.PermissionOption(option_id="allowed", name="Allow", kind="allow_once"),
            schema.PermissionOption(option_id="refused", name="Reject", kind="reject_once"),
        ]
        call = schema.ToolCallUpdate(tool_call_id="t", title="Delete the build folder")
        answer = await self.client.request_permission(session_id=session_id, tool_call=call, options=options)
        for chunk in (
            f"turn {self.turns}, ",
            f"{answer.outcome.option_id}, ",
            f"orders {'Order of authority' in text}",
        ):
            await self.client.session_update(
                session_id, schema.AgentMessageChunk(content=schema.TextContentBlock(text=chunk))
            )
        return schema.PromptResponse(stop_reason="end_turn")


asyncio.run(acp.run_agent(Agent()))
