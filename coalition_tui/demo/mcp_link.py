"""The official MCP client, pointed at a host that may restart."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import LATEST_MODERN_VERSION

from coalition_tui.connection.address import Address, tls_context


@asynccontextmanager
async def mcp_client(address: Address, path: str = "/mcp") -> AsyncIterator[Client]:
    """The newest protocol has no handshake and no session, so making a client costs no request."""
    async with httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {address.token}"},
        timeout=httpx2.Timeout(None, connect=5),
        transport=httpx2.AsyncHTTPTransport(uds=address.socket, proxy=address.proxy, verify=tls_context(address)),
    ) as http:
        transport = streamable_http_client(address.url + path, http_client=http, keep_open_on_network_error=True)
        async with Client(transport, mode=LATEST_MODERN_VERSION, cache=None, validate_tool_results=False) as client:
            yield client
