"""The A2A endpoint. A message is one tool call, and is answered with a message, so no task is ever made."""

import hashlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn

from a2a import types
from a2a.helpers import get_data_parts, get_text_parts, new_data_part, new_message
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.utils import errors
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from coalition_tui import __version__
from coalition_tui.host.tools.reading import Json
from coalition_tui.host.tools.room_tools import read_instructions
from coalition_tui.host.tools.tool import InRoom, ToolContext
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.arguments import without_sigil
from coalition_tui.server.guard import CARD_PATH
from coalition_tui.server.hang_up import call_tool
from coalition_tui.server.services import Services, behind

_MODES = ["text/plain", "application/json"]


def _card(services: Services, base_url: str) -> types.AgentCard:
    bearer = types.SecurityScheme(http_auth_security_scheme=types.HTTPAuthSecurityScheme(scheme="Bearer"))
    return types.AgentCard(
        name="Coalition",
        description="Rooms where people steer agents. Set contextId to a room. A text part is posted there; "
        'a data part {"type": SKILL_ID, ...arguments} calls that skill.',
        version=__version__,
        supported_interfaces=[
            types.AgentInterface(url=f"{base_url}/a2a", protocol_binding="JSONRPC", protocol_version="1.0")
        ],
        capabilities=types.AgentCapabilities(streaming=False, push_notifications=False),
        security_schemes={"bearer": bearer},
        security_requirements=[types.SecurityRequirement(schemes={"bearer": types.StringList()})],
        default_input_modes=_MODES,
        default_output_modes=["application/json"],
        skills=[
            types.AgentSkill(id=tool.name, name=tool.name, description=tool.description, tags=["room"])
            for tool in services.toolbox.tools.values()
        ],
    )


def _tool_call(message: types.Message) -> tuple[str, Json]:
    texts = get_text_parts(message.parts)
    data = get_data_parts(message.parts)
    room = {"room": message.context_id} if message.context_id else {}
    if texts and len(texts) == len(message.parts):
        # A client that sends the same message again, because the answer was lost, posts it once.
        digest = hashlib.sha256(repr((message.message_id, texts)).encode()).hexdigest()[:32]
        return "send_message", {**room, "text": "\n".join(texts), **({"key": digest} if message.message_id else {})}
    if len(message.parts) == 1 and data and isinstance(data[0], dict):
        arguments = {name: _whole_numbers(value) for name, value in data[0].items()}
        name = str(arguments.pop("type", ""))
        return name, arguments if name == "list_rooms" else {**arguments, **room}
    if len(texts) + len(data) < len(message.parts):
        raise errors.ContentTypeNotSupportedError(message="A room takes text and data parts, and no files.")
    raise errors.InvalidParamsError(message='Send text parts, or one data part {"type": TOOL, ...arguments}.')


def _whole_numbers(value: Any) -> Any:
    """Protobuf carries every number as a float."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _is_a_members_room(request: Request, room: object) -> bool:
    services, caller = behind(request)
    with suppress(CoalitionError):
        return bool(room and services.host.membership(caller, str(without_sigil(room))))
    return False


async def _first_instructions(request: Request, room_id: str, name: str) -> list[Json]:
    services, caller = behind(request)
    host = services.host
    with suppress(CoalitionError):
        room = host.membership(caller, room_id)[0]
        if not host.records.marks(room.id, caller.id).instructed:
            await host.move_marks(room.id, caller.id, instructed=room.seq)
            if name != "read_instructions_first":
                return [
                    {"instructions": await read_instructions(ToolContext(host, caller, room.id), InRoom(room=room.id))}
                ]
    return []


class _Handler(RequestHandler):
    """Answers A2A requests with the agents' tools."""

    async def on_message_send(self, params: types.SendMessageRequest, context: ServerCallContext) -> types.Message:
        request: Request = context.state["request"]
        if params.message.task_id:
            raise errors.TaskNotFoundError
        name, arguments = _tool_call(params.message)
        try:
            result = await call_tool(request, "a2a", name, arguments)
        except CoalitionError as error:
            result = error.body()
        if "error" in result and name != "list_rooms" and not _is_a_members_room(request, arguments.get("room")):
            # As a message, a client that knows nothing of Coalition would take it for success.
            refusal = result["error"]
            raise errors.InvalidParamsError(message=refusal["message"], data=refusal)
        answers = [result, *await _first_instructions(request, str(arguments.get("room", "")), name)]
        return new_message([new_data_part(answer) for answer in answers], context_id=params.message.context_id)

    async def on_list_tasks(self, params: types.ListTasksRequest, context: object) -> types.ListTasksResponse:
        return types.ListTasksResponse()

    async def _no_task(self, params: object, context: object) -> NoReturn:
        raise errors.TaskNotFoundError

    async def _no_push(self, params: object, context: object) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    async def _no_stream(self, params: object, context: object) -> AsyncGenerator[Any]:
        raise errors.UnsupportedOperationError(message="To wait for messages, call read_messages with wait_s.")
        yield

    async def on_get_extended_agent_card(self, params: object, context: object) -> NoReturn:
        raise errors.UnsupportedOperationError(message="There is no extended card.")

    on_get_task = on_cancel_task = _no_task
    on_message_send_stream = on_subscribe_to_task = _no_stream
    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push


class _WithRequest(DefaultServerCallContextBuilder):
    """Passes the HTTP request on to the handler, which needs its caller."""

    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["request"] = request
        return context


@asynccontextmanager
async def endpoint(services: Services) -> AsyncIterator[ASGIApp]:
    (calls,) = create_jsonrpc_routes(_Handler(), "/a2a", context_builder=_WithRequest())

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        route = calls
        if scope["path"] == CARD_PATH:
            card = _card(services, services.base_url(Request(scope)))
            (route,) = create_agent_card_routes(card, cache_control="public, max-age=300")
        await route.handle(scope, receive, send)

    yield app
