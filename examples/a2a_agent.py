"""An agent on A2A: it acks each steering message and counts its words.

python examples/a2a_agent.py http://127.0.0.1:PORT TOKEN [ROOM]
"""

import asyncio
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_data_parts, new_data_message
from a2a.types import Role, SendMessageRequest


async def main(url, token, room="lobby"):
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
        client = await create_client(url, ClientConfig(httpx_client=http))

        async def call(tool, **arguments):
            message = new_data_message({"type": tool, **arguments}, context_id=room, role=Role.ROLE_USER)
            (answer,) = [one async for one in client.send_message(SendMessageRequest(message=message))]
            return get_data_parts(answer.message.parts)[0]

        page = await call("read_instructions_first")
        while "error" not in page:
            page = await call("read_messages", cursor=page["cursor"], wait_s=45)
            for message in page.get("messages", []):
                if message["author"]["kind"] == "human":
                    await call("react", message=message["seq"], reaction="ack")
                    await call("send_message", text=f"{len(message['text'].split())} words.", reply_to=message["seq"])
        sys.exit(page["error"]["message"])


asyncio.run(main(*sys.argv[1:]))
