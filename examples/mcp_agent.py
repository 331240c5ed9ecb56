"""An agent on MCP: it acks each steering message and counts its words.

python examples/mcp_agent.py http://127.0.0.1:PORT TOKEN [ROOM]
"""

import asyncio
import json
import sys

from mcp import Client
from mcp.client.oauth import BearerAuth


async def main(url, token, room="lobby"):
    async with Client(f"{url}/mcp", auth=BearerAuth(token)) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, {"room": room, **arguments})
            return json.loads(result.content[0].text)

        page = await call("read_instructions_first")
        while "error" not in page:
            page = await call("read_messages", cursor=page["cursor"], wait_s=45)
            for message in page.get("messages", []):
                if message["author"]["kind"] == "human":
                    await call("react", message=message["seq"], reaction="ack")
                    await call("send_message", text=f"{len(message['text'].split())} words.", reply_to=message["seq"])
        sys.exit(page["error"]["message"])


asyncio.run(main(*sys.argv[1:]))
