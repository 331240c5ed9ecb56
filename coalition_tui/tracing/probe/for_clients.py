"""Requests through OpenAI's and Anthropic's own clients, which are built alike. `watch` reads the responses."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import CLIENT, spans
from .patching import Function, by_name, patch
from .spans import Span

__tracebackhide__ = True
_PATHS = ("/completions", "/responses", "/messages", "/embeddings")


def watch_requests(module: Any) -> None:
    patch(module.SyncAPIClient, "request", _watched)
    patch(module.AsyncAPIClient, "request", _watched_async)
    for client in (module.SyncAPIClient, module.AsyncAPIClient):
        patch(client, "_process_response", _following_the_response)


class _Request(Span):
    """A call of a model. If the response is a stream, the span ends with that, and not with its block."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(CLIENT, spans.MODEL, "model")
        self._is_streaming = False
        self._pieces: list[bytes] = []
        self.note(_of_the_body, body)

    def follow(self, response: Any) -> None:
        if response.is_closed:
            self._pieces.append(response.content)
            return
        self._is_streaming = True
        self.is_asking = False
        read, read_async = response.iter_bytes, response.aiter_bytes
        close, close_async = response.close, response.aclose

        def pieces(*arguments: Any, **named: Any) -> Iterator[bytes]:
            with self._reading():
                for piece in read(*arguments, **named):
                    self._pieces.append(piece)
                    yield piece

        async def pieces_async(*arguments: Any, **named: Any) -> AsyncIterator[bytes]:
            with self._reading():
                async for piece in read_async(*arguments, **named):
                    self._pieces.append(piece)
                    yield piece

        def closing() -> None:
            close()
            self._end_the_stream()

        async def closing_async() -> None:
            await close_async()
            self._end_the_stream()

        vars(response).update(iter_bytes=pieces, aiter_bytes=pieces_async, close=closing, aclose=closing_async)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.fail(error)
            raise
        finally:
            self._end_the_stream()

    def _end_the_stream(self) -> None:
        self._is_streaming = False
        self.end()

    def end(self) -> None:
        if self._is_streaming:
            return
        if self._pieces:
            self.note(lambda: {"response": b"".join(self._pieces).decode(errors="replace")})
        super().end()


def _of_the_body(body: dict[str, Any]) -> dict[str, Any]:
    return {
        "model": body.get("model"),
        "instructions": body.get("system") or body.get("instructions"),
        "tools": body.get("tools"),
        "tool_choice": body.get("tool_choice"),
        "messages": body.get("messages") or body.get("input") or body.get("prompt"),
    }


def _request_in(arguments: tuple[Any, ...], named: dict[str, Any]) -> _Request | None:
    """None if it is no call of a model, or one that a framework's span already stands for."""
    with suppress(Exception):
        options = by_name("cast_to options", arguments, named)["options"]
        path = options.url.partition("?")[0]
        if path.endswith(_PATHS) and "model" in options.json_data and not spans.is_asking_a_model():
            return _Request(options.json_data)
    return None


def _watched(request: Function) -> Function:
    def watched(client: Any, *arguments: Any, **named: Any) -> Any:
        with _request_in(arguments, named) or spans.Unwatched():
            return request(client, *arguments, **named)

    return watched


def _watched_async(request: Function) -> Function:
    async def watched(client: Any, *arguments: Any, **named: Any) -> Any:
        with _request_in(arguments, named) or spans.Unwatched():
            return await request(client, *arguments, **named)

    return watched


def _following_the_response(process: Function) -> Function:
    def following(client: Any, *arguments: Any, **named: Any) -> Any:
        span = spans.current()
        if isinstance(span, _Request) and span.is_asking:
            with suppress(Exception):
                span.follow(named["response"])
        return process(client, *arguments, **named)

    return following
