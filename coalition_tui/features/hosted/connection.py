"""The HTTP client that a model's SDK is given. It mends two things before the SDK sees an answer."""

import json
from contextlib import suppress

import httpx2

from coalition_tui.local.proxy import proxy_for

LONGEST_WAIT_SECONDS = 10


class _Transport(httpx2.AsyncHTTPTransport):
    """An HTTP transport that mends a provider's answers before the SDK reads them."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        wait = response.headers.get("retry-after", "0")
        if response.is_error and not (wait.isdecimal() and int(wait) <= LONGEST_WAIT_SECONDS):
            response.headers["x-should-retry"] = "false"  # Or the SDK would sleep until the call has timed out.
        if response.is_success and request.url.path.endswith("/chat/completions"):
            return _with_thoughts_closed(await response.aread())
        return response


def _with_thoughts_closed(body: bytes) -> httpx2.Response:
    """pydantic-ai takes what follows a `<think>` that is never closed for the answer."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        answer = json.loads(body)
        message = answer["choices"][0]["message"]
        if message["content"].rpartition("</think>")[2].lstrip().startswith("<think>"):
            message["content"] += "</think>"
            body = json.dumps(answer).encode()
    return httpx2.Response(200, content=body, headers={"Content-Type": "application/json"})


def client_for(url: str) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_Transport(proxy=proxy_for(url)), timeout=httpx2.Timeout(None, connect=5))
