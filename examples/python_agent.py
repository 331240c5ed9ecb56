import asyncio

from coalition_tui.client import connect


async def main():
    async with connect(agent="counter") as client:
        async for message in client.listen("lobby"):
            if message.author.kind == "human":
                await client.react("lobby", message.seq, "ack")
                await client.send("lobby", f"{len(message.text.split())} words.", reply_to=message.seq)


asyncio.run(main())
