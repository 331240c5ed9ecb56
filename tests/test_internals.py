"""The private names of other libraries that Coalition uses. Each failure names the one that has moved."""

import inspect

import pytest
import textual.app
import textual.dom
import textual.keys
import uvicorn
from pydantic._internal import _fields
from textual import _xterm_parser
from textual.drivers import linux_driver, web_driver
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

TEXTUAL = "coalition_tui/tui/textual_internals.py"
UVICORN = "coalition_tui/server/uvicorn_internals.py"
USED = [
    (TEXTUAL, textual.keys, "def _character_to_key("),
    (TEXTUAL, textual.dom.DOMNode, "self._bindings"),
    (TEXTUAL, textual.app.App, "self._driver"),
    (TEXTUAL, textual.app.App, "self._mouse_down_widget"),
    (TEXTUAL, textual.app.App, "def _fatal_error("),
    (TEXTUAL, textual.app.App, "self._exception"),
    (TEXTUAL, textual.app.App, "self._return_value"),
    (TEXTUAL, textual.app.App, "self._close_messages_no_wait("),
    (TEXTUAL, _xterm_parser.XTermParser, "def _sequence_to_key_events("),
    (TEXTUAL, linux_driver, "= XTermParser("),
    (TEXTUAL, web_driver, "= XTermParser("),
    (UVICORN, WebSocketsSansIOProtocol, "async def run_asgi("),
    (UVICORN, WebSocketsSansIOProtocol, "self.conn "),
    (UVICORN, WebSocketsSansIOProtocol, "self.writable "),
    (UVICORN, uvicorn.Server, "def capture_signals("),
    (UVICORN, uvicorn.Server, "async def startup("),
]


@pytest.mark.parametrize(("adapter", "owner", "name"), USED, ids=[name for _, _, name in USED])
def test_it_is_still_where_its_adapter_expects_it(adapter, owner, name):
    is_there = name in inspect.getsource(owner)
    assert is_there, f"{owner.__name__} no longer has `{name}`. Mend {adapter}."


def test_the_docstring_parser_that_the_acp_import_skips_is_still_there():
    assert "def _update_fields_from_docstrings(" in inspect.getsource(_fields), "Mend runner/drivers/acp/wire.py."
