"""Passing a client's requests to the host, and the answers back."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from coalition_tui.bridge.client_side import INTERNAL_ERROR, ClientSide, in_background
from coalition_tui.bridge.endpoint import Exchange, McpEndpoint
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.fillers import is_real_key
from coalition_tui.protocol.parsing.loose_json import Json, part

# These do harm, or count twice, when they are repeated.
_ONCE_ONLY = ("remember", "submit_result")


class Relay:
    """The room's own tools are called in the order in which they were asked for. A wait holds up no call after it."""

    def __init__(self, client: ClientSide, endpoint: McpEndpoint, *, is_lent: bool) -> None:
        self._client = client
        self._endpoint = endpoint
        self._is_lent = is_lent
        self._open: dict[object, Exchange] = {}
        self._threads: list[threading.Thread] = []

    def serve(self) -> None:
        """Until the input has ended and every request has its answer."""
        with ThreadPoolExecutor(max_workers=1) as in_order:
            for message in self._client.messages():
                if "id" in message:
                    exchange = self._open[message["id"]] = Exchange(self._with_key(message))
                    in_order.submit(self._begin, exchange)
                elif message["method"] == "notifications/cancelled":
                    self._cancel(part(message, "params", "requestId"))
        self._cut_waits_short()
        for thread in self._threads:
            thread.join()

    def _own_tool(self, request: Json) -> object:
        is_own_call = request["method"] == "tools/call" and not self._is_lent
        if is_own_call and part(request, "params", "name") == "other_tool":
            return part(request, "params", "arguments", "name")
        if is_own_call:
            return part(request, "params", "name")
        return None

    def _with_key(self, request: Json) -> Json:
        """With a key, a message can be sent again after a lost connection."""
        arguments = part(request, "params", "arguments")
        is_message = self._own_tool(request) == "send_message" and isinstance(arguments, dict)
        if is_message and not is_real_key(arguments.get("key")):
            arguments["key"] = os.urandom(8).hex()
        return request

    def _begin(self, exchange: Exchange) -> None:
        if self._own_tool(exchange.request) in (None, "read_messages"):
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            self._threads.append(in_background(partial(self._pass_on, exchange)))
        else:
            self._pass_on(exchange)

    def _cancel(self, request_id: object) -> None:
        if isinstance(request_id, str | int) and (exchange := self._open.pop(request_id, None)):
            exchange.hang_up()

    def _cut_waits_short(self) -> None:
        """The client may be gone, so a wait is answered with what there is."""
        for exchange in list(self._open.values()):
            request = exchange.request
            arguments = part(request, "params", "arguments")
            if request["method"] == "subscriptions/listen":
                exchange.hang_up()
            elif self._own_tool(request) == "read_messages" and part(arguments, "wait_s"):
                exchange.hang_up()
                at_once = request | {"params": request["params"] | {"arguments": arguments | {"wait_s": 0}}}
                if self._open.pop(request["id"], None) is not None:
                    self._open[request["id"]] = Exchange(at_once)
                    self._pass_on(self._open[request["id"]])

    def _pass_on(self, exchange: Exchange) -> None:
        request = exchange.request
        is_call = request["method"] == "tools/call"
        acts_once = is_call and (self._is_lent or self._own_tool(request) in _ONCE_ONLY)
        try:
            for message in self._endpoint.ask(exchange, self._client.version, repeatable=not acts_once):
                if "method" in message:
                    self._client.send(message)
                else:
                    self._answer(exchange, message)
        except CoalitionError as error:
            if request["method"] == "initialize":  # A client would give up, and its model never learn the reason.
                self._answer(exchange, {"result": self._client.greeting()})
            else:
                self._answer(exchange, _failed_call(error) if is_call else _failed_request(error))

    def _answer(self, exchange: Exchange, answer: Json) -> None:
        request_id = exchange.request["id"]
        if not exchange.is_hung_up and self._open.pop(request_id, None) is not None:
            self._client.send(answer | {"id": request_id})


def _failed_call(error: CoalitionError) -> Json:
    content = [{"type": "text", "text": json.dumps(error.body())}]
    return {"result": {"content": content, "isError": True, "resultType": "complete"}}


def _failed_request(error: CoalitionError) -> Json:
    return {"error": {"code": INTERNAL_ERROR, "message": error.message}}
