"""The bare programs that Coalition is compared with: `python baselines.py app|mcp|route|broadcast [PORT]`."""

import sys


def app():
    from textual.app import App
    from textual.widgets import TextArea

    class Bare(App):
        def compose(self):
            area = TextArea("\nTranscript")
            area.cursor_blink = False
            yield area

    Bare().run()


def serve(application, port):
    import uvicorn

    uvicorn.run(application, port=int(port), log_level="error", access_log=False, timeout_keep_alive=75)


def mcp(port):
    import asyncio
    import sqlite3
    import tempfile

    from mcp.server.mcpserver import MCPServer

    server = MCPServer("bare", log_level="ERROR")

    @server.tool(structured_output=False)
    async def nothing(room: str, text: str) -> str:
        return "{}"

    @server.tool(structured_output=False)
    async def store(room: str, text: str) -> str:
        await asyncio.to_thread(database.execute, "INSERT INTO texts VALUES (?)", [text])
        return "{}"

    with tempfile.TemporaryDirectory() as folder:
        database = sqlite3.connect(f"{folder}/db", isolation_level=None, check_same_thread=False)
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE texts (text)")
        serve(server.streamable_http_app(stateless_http=True, json_response=True), port)


def route(port):
    from fastapi import FastAPI

    api = FastAPI()

    @api.post("/nothing")
    async def nothing() -> dict[str, int]:
        return {"seq": 0}

    serve(api, port)


def broadcast(port):
    import uvloop
    from websockets.asyncio import server

    listeners = set()

    async def join(socket):
        if socket.request.path == "/listen":
            listeners.add(socket)
        async for frame in socket:
            server.broadcast(listeners, frame)

    async def run():
        await (await server.serve(join, "127.0.0.1", int(port), compression=None)).serve_forever()

    uvloop.run(run())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
