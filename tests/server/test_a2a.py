import uuid
from contextlib import asynccontextmanager

import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers import get_data_parts, new_data_part, new_raw_part, new_text_part
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields


@asynccontextmanager
async def a2a(member):
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {member.token}"}, timeout=60) as http:
        client = await create_client(member.url, ClientConfig(httpx_client=http, streaming=False))

        async def send(part, message_id=None):
            part = (
                new_text_part(part)
                if isinstance(part, str)
                else new_data_part(part)
                if isinstance(part, dict)
                else part
            )
            message = types.Message(
                message_id=message_id or str(uuid.uuid4()),
                role=types.Role.ROLE_USER,
                context_id=member.room,
                parts=[part],
            )
            (answer,) = [one async for one in client.send_message(types.SendMessageRequest(message=message))]
            return get_data_parts(answer.message.parts)

        send.client = client
        yield send


async def test_the_card_is_valid_public_and_lists_every_tool(sam, writer):
    async with httpx.AsyncClient() as http:
        card = await A2ACardResolver(http, sam.url).get_agent_card()
    validate_proto_required_fields(card)
    assert card.supported_interfaces[0].url == f"{sam.url}/a2a"
    assert card.security_schemes["bearer"].http_auth_security_scheme.scheme == "Bearer"
    async with writer.mcp() as call:
        assert [skill.id for skill in card.skills] == [tool.name for tool in (await call.client.list_tools()).tools]


async def test_the_first_answer_carries_the_instructions_and_each_message_is_one_event(sam, writer):
    steering = await sam.say("steer")
    async with a2a(writer) as send:
        result, first = await send("hello", "same")
        assert result["unread_steering"] == 1 and "operator" in first["instructions"]["core"]["text"]
        assert await send("hello", "same") == [result]
        for _ in range(3):
            (page,) = await send({"type": "read_messages"})
        assert page["messages"][0]["text"] == "steer"
        await send({"type": "react", "message": steering["seq"], "reaction": "ack"})
        assert (await send("é" * 40_000))[0]["error"]["code"] == "message_too_long"
    assert await sam.texts("writer") == ["hello"]
    calls = await sam.calls()
    assert [(data["tool"], data["status"]) for data in calls] == [
        ("a2a:send_message", "done"),
        ("a2a:send_message", "done"),
        ("a2a:read_messages", "done"),
        ("a2a:react", "done"),
        ("a2a:send_message", "failed"),
    ]
    assert calls[3]["args"]["message"] == steering["seq"] and all(data["ms"] >= 0 for data in calls)


async def test_what_a_room_has_no_use_for_gets_the_protocols_own_errors(writer):
    async with a2a(writer) as send:
        with pytest.raises(errors.ContentTypeNotSupportedError):
            await send(new_raw_part(b"\x00"))
        with pytest.raises(errors.TaskNotFoundError):
            await send.client.get_task(types.GetTaskRequest(id="none"))
        assert (await send({"type": "sned_message"}))[0]["error"]["code"] == "unknown_tool"


async def _raw(member, path="/a2a", **message):
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "hi"}]} | message
    body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    return (await member.http("POST", path, body, headers={"A2A-Version": "1.0"})).json()


async def test_a_trailing_slash_changes_nothing_and_malformed_json_is_a_parse_error(writer):
    assert "result" in await _raw(writer, "/a2a/", contextId="lobby")
    assert (await writer.http("POST", "/a2a", content=b"{oops")).json()["error"]["code"] == -32700


async def test_a_missing_or_unknown_context_is_a_protocol_error_with_our_code_and_words(writer):
    for context, code, words in [({}, "invalid", "You are in: lobby"), ({"contextId": "no"}, "room_not_found", "'no'")]:
        error = (await _raw(writer, **context))["error"]
        assert error["code"] == -32602 and words in error["message"] and f"'{code}'" in str(error["data"])
    assert "result" in await _raw(writer, parts=[{"data": {"type": "list_rooms"}}])
