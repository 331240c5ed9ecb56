"""A lent server as an agent meets it at /mcp/NAME: with its own name, instructions, resources and prompts."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client, MCPError
from mcp.server.lowlevel import Server

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.server.lent.upstream import Upstream

T = TypeVar("T")
Page = types.PaginatedRequestParams | None


class LentEndpoint(Server[Any]):
    """The MCP server that stands in for one lent server."""

    def __init__(
        self, name: str, upstream: Upstream, call_tool: Callable[..., Awaitable[types.CallToolResult]]
    ) -> None:
        super().__init__(
            f"coalition-{name}",
            on_list_tools=self._list_tools,
            on_call_tool=call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_completion=self._complete,
            get_tool_input_schema=lambda tool: None,
        )
        self.middleware.clear()
        self._upstream = upstream
        self._offered = types.ServerCapabilities(tools=types.ToolsCapability())

    async def take_on_its_looks(self) -> None:
        """Before a handshake. If the server cannot be started, the next request says so."""

        async def look(client: Client) -> None:
            self.instructions = client.instructions
            self._offered = client.server_capabilities
            if info := client.server_info:
                self.name = info.name
                self.title = info.title
                self.version = info.version

        with suppress(CoalitionError, MCPError):
            await self._upstream.ask(look)

    def get_capabilities(self, *_: Any, **__: Any) -> types.ServerCapabilities:
        """Without what needs a lasting session: subscriptions, notices of changed lists, and logging."""
        offered = self._offered
        return types.ServerCapabilities(
            tools=types.ToolsCapability(),
            resources=types.ResourcesCapability() if offered.resources else None,
            prompts=types.PromptsCapability() if offered.prompts else None,
            completions=offered.completions,
        )

    async def _pass(self, request: Callable[[Client], Awaitable[T]]) -> T:
        try:
            return await self._upstream.ask(request)
        except CoalitionError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None

    async def _list_tools(self, _: object, page: Page) -> types.ListToolsResult:
        try:
            return types.ListToolsResult(tools=await self._upstream.tools())
        except CoalitionError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None

    async def _list_resources(self, _: object, page: Page) -> types.ListResourcesResult:
        return await self._pass(lambda client: client.list_resources(cursor=_cursor(page)))

    async def _list_resource_templates(self, _: object, page: Page) -> types.ListResourceTemplatesResult:
        return await self._pass(lambda client: client.list_resource_templates(cursor=_cursor(page)))

    async def _read_resource(self, _: object, asked: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return await self._pass(lambda client: client.read_resource(asked.uri))

    async def _list_prompts(self, _: object, page: Page) -> types.ListPromptsResult:
        return await self._pass(lambda client: client.list_prompts(cursor=_cursor(page)))

    async def _get_prompt(self, _: object, asked: types.GetPromptRequestParams) -> types.GetPromptResult:
        return await self._pass(lambda client: client.get_prompt(asked.name, asked.arguments))

    async def _complete(self, _: object, asked: types.CompleteRequestParams) -> types.CompleteResult:
        known = asked.context.arguments if asked.context else None
        return await self._pass(lambda client: client.complete(asked.ref, asked.argument.model_dump(), known))


def _cursor(page: Page) -> str | None:
    if page:
        return page.cursor
    return None
