"""Load on a host that is being mistreated, and the check of its whole history afterwards."""

import asyncio
import os
import socket
import struct
from contextlib import AsyncExitStack, aclosing, suppress

from coalition_tui.client import Client, CoalitionError
from tests.support.waiting import until

SOAK = bool(os.environ.get("SOAK"))


class Traffic(AsyncExitStack):
    """People and agents who write until they are answered, and readers of both kinds, spread over `urls`."""

    def __init__(self, owner, urls):
        super().__init__()
        self.owner, self.acknowledged = owner, {}
        self._urls, self._stopping, self._seen, self._heard = urls, False, [], []

    async def __aenter__(self):
        await self.owner.settings(loop_guard=0)
        members = [self.owner, *[await self.owner.add(f"sender-{n}") for n in range(3)]]
        listener = await self.owner.add("listener")
        self._senders = [asyncio.create_task(self._send(n, member)) for n, member in enumerate(members)]
        self._readers = [asyncio.create_task(self._follow(url)) for url in self._urls]
        self._readers.append(asyncio.create_task(self._listen(listener)))
        await self.grows()
        return self

    async def _client(self, url, member):
        return await self.enter_async_context(Client(url, member.token))

    async def _send(self, number, member):
        clients = [await self._client(url, member) for url in self._urls]
        for count in range(100_000):
            text, seq, attempt = f"{member.id} {count}", None, number + count
            while seq is None:
                client, attempt = clients[attempt % len(clients)], attempt + 1
                try:
                    by_tool = member is not self.owner
                    sending = (
                        client.call("send_message", room="lobby", text=text, key=text)
                        if by_tool
                        else client.send("lobby", text, key=text)
                    )
                    answer = await asyncio.wait_for(sending, 3)
                    seq = answer["seq"] if by_tool else answer.seq
                except (CoalitionError, TimeoutError) as error:
                    assert getattr(error, "retryable", True), error.message
                    await asyncio.sleep(0.05)
            self.acknowledged[text] = seq
            if self._stopping:
                return

    async def _follow(self, url):
        self._seen.append(seen := [])
        async with aclosing((await self._client(url, self.owner)).events("lobby", after=0)) as events:
            async for event in events:
                seen.append(event.wire())

    async def _listen(self, member):
        async for message in (await self._client(self._urls[-1], member)).listen("lobby"):
            self._heard.append(message.text)

    async def grows(self, by=10):
        goal = len(self.acknowledged) + by

        def grown():
            for task in (*self._senders, *self._readers):
                assert not task.done(), task.exception()
            return len(self.acknowledged) >= goal

        await until(grown, 90)

    async def check_history(self):
        self._stopping = True
        await asyncio.gather(*self._senders)
        await until(lambda: len(self._heard) >= len(self.acknowledged), 120)
        self._readers[-1].cancel()

        async def nothing_runs():
            with suppress(AssertionError):
                return (await self.owner.view())["running"] == []

        await until(nothing_runs, 70)
        log = await self.owner.events()
        assert [event["seq"] for event in log] == list(range(1, len(log) + 1))
        messages = [(event["data"]["text"], event["seq"]) for event in log if event["type"] == "coalition.message"]
        assert sorted(messages) == sorted(self.acknowledged.items())
        assert self._heard == [text for text, _ in messages]
        await until(lambda: all(len(seen) >= len(log) for seen in self._seen), 90)
        assert all(seen[: len(log)] == log for seen in self._seen)
        calls = [(e["data"]["status"] == "started", e["data"]["call"]) for e in log if e["type"] == "coalition.tool"]
        assert sorted(call for started, call in calls if started) == sorted(
            call for started, call in calls if not started
        )

    async def __aexit__(self, *details):
        for task in (*self._senders, *self._readers):
            task.cancel()
        await asyncio.wait([*self._senders, *self._readers])
        return await super().__aexit__(*details)


class Proxy:
    """A TCP proxy on loopback, whose open connections can be cut, stalled or half closed."""

    def __init__(self, port):
        self._target, self._writers, self._flowing = port, set(), asyncio.Event()
        self._flowing.set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.resume()
        self.cut()

    async def _join(self, reader, writer):
        pair = {writer}
        with suppress(OSError, RuntimeError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            self._writers |= (pair := {writer, far_writer})
            await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))
        for one in pair:
            one.close()
        self._writers -= pair

    async def _pump(self, reader, writer):
        while data := await reader.read(65536):
            await self._flowing.wait()
            writer.write(data)
            await writer.drain()
        writer.write_eof()

    def cut(self):
        for writer in list(self._writers):
            with suppress(OSError):
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            writer.transport.abort()

    def half_close(self, chance):
        for writer in list(self._writers):
            with suppress(OSError, RuntimeError):
                writer.write_eof() if chance.random() < 0.5 else None

    def stall(self):
        self._flowing.clear()

    def resume(self):
        self._flowing.set()
