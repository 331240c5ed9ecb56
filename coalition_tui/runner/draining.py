"""Serving MCP over stdio until every request has its answer. The SDK alone drops those in flight when input ends."""

import asyncio
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage


async def serve_to_the_end(server: Server[Any], reading: Any, writing: Any, input_ended: asyncio.Event) -> None:
    to_server, server_reads = anyio.create_memory_object_stream[SessionMessage | Exception]()
    server_writes, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[object] = set()
    answered = asyncio.Event()

    async def pass_requests() -> None:
        async with to_server:
            async for received in reading:
                match getattr(received, "message", None):
                    case types.JSONRPCRequest(id=request_id):
                        unanswered.add(request_id)
                    case types.JSONRPCNotification(method="notifications/cancelled", params={"requestId": request_id}):
                        unanswered.discard(request_id)
                await to_server.send(received)
            input_ended.set()
            while unanswered:
                await answered.wait()
                answered.clear()

    async def pass_answers() -> None:
        async with writing:
            async for sent in from_server:
                await writing.send(sent)
                if isinstance(sent.message, types.JSONRPCResponse | types.JSONRPCError):
                    unanswered.discard(sent.message.id)
                    answered.set()

    async with asyncio.TaskGroup() as tasks, server_writes:
        tasks.create_task(pass_requests())
        tasks.create_task(pass_answers())
        await server.run(server_reads, server_writes, server.create_initialization_options())
