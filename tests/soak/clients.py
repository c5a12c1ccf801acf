"""Clients of web_server, well and badly behaved. They check every byte that they are sent."""

import asyncio
import collections
import contextlib
import random
import re
import socket
import struct

import h2.connection
import h2.events
import websockets

# Only a server that has stopped answering takes this long.
PATIENCE = 40
FILES = {"small": random.Random(1).randbytes(2_000), "large": random.Random(2).randbytes(1 << 20)}


class Connection:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, method, path, body=b""):
        head = f"{method} {path} HTTP/1.1\r\nHost: soak\r\nContent-Length: {len(body)}\r\n\r\n"
        self.writer.write(head.encode() + body)

    async def read_response(self):
        async with asyncio.timeout(PATIENCE):
            head = await self.reader.readuntil(b"\r\n\r\n")
            size = int(re.search(rb"Content-Length: (\d+)", head)[1])
            return int(head[9:12]), await self.reader.readexactly(size)

    def reset(self):
        no_time = struct.pack("ii", 1, 0)
        self.writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, no_time
        )
        self.writer.transport.abort()


class Http2Connection:
    """Speaks HTTP/2 by prior knowledge over a Connection."""

    def __init__(self, connection):
        self._connection = connection
        self._session = h2.connection.H2Connection()
        self._session.initiate_connection()

    def send(self, method, path, body=b""):
        """Gives the number of the stream."""
        stream = self._session.get_next_available_stream_id()
        head = {":method": method, ":scheme": "http", ":authority": "soak", ":path": path}
        self._session.send_headers(stream, list(head.items()))
        self._session.send_data(stream, body, end_stream=True)
        return stream

    def abandon(self, stream):
        self._session.reset_stream(stream)

    async def read_responses(self, streams):
        """Gives the status and the body of each of the streams."""
        statuses, bodies, unfinished = {}, collections.defaultdict(bytes), set(streams)
        async with asyncio.timeout(PATIENCE):
            while unfinished:
                for event in await self._exchange():
                    if isinstance(event, h2.events.ResponseReceived):
                        statuses[event.stream_id] = int(dict(event.headers)[b":status"])
                    elif isinstance(event, h2.events.DataReceived):
                        bodies[event.stream_id] += event.data
                        size = event.flow_controlled_length
                        self._session.acknowledge_received_data(size, event.stream_id)
                    elif isinstance(event, h2.events.StreamEnded):
                        unfinished.discard(event.stream_id)
        return {stream: (statuses[stream], bodies[stream]) for stream in streams}

    async def _exchange(self):
        self._connection.writer.write(self._session.data_to_send())
        if not (received := await self._connection.reader.read(1 << 16)):
            raise EOFError
        return self._session.receive_data(received)


class Clients:
    def __init__(self, port):
        self.counts = collections.Counter()
        self.faults = collections.Counter()
        self._port = port
        self._random = random.Random(0)

    @contextlib.asynccontextmanager
    async def connect(self, role):
        """Whatever goes wrong inside counts as a fault."""
        connection = Connection(*await asyncio.open_connection("127.0.0.1", self._port))
        self.counts["connections"] += 1
        try:
            yield connection
        except (OSError, EOFError) as error:
            self.faults[f"{type(error).__name__} in {role}"] += 1
        finally:
            connection.writer.close()

    async def check_response(self, connection, expected):
        """Gives whether it was served, and not turned away."""
        return self._judge(*await connection.read_response(), expected)

    def _judge(self, status, body, expected):
        self.counts[status] += 1
        if status != 503 and (status, body) != (200, expected):
            self.faults[f"a wrong response with status {status}"] += 1
        return status == 200

    async def echo(self, connection):
        body = self._random.randbytes(self._random.randrange(2_000))
        connection.send("POST", "/echo", body)
        return await self.check_response(connection, body)

    async def get(self, connection, path, expected):
        connection.send("GET", path)
        return await self.check_response(connection, expected)

    async def resident(self, delay):
        """Stays connected, asks now and then, and after a few requests leaves and comes back."""
        await asyncio.sleep(delay)
        while True:
            async with self.connect("a resident") as connection:
                for _ in range(self._random.randint(1, 5)):
                    choice = self._random.random()
                    if choice < 0.8:
                        await self.get(connection, "/hello", b"Hello, World!")
                    elif choice < 0.9:
                        await self.get(connection, "/small", FILES["small"])
                    else:
                        await self.echo(connection)
                    # Under both servers' idle limits of a minute.
                    await asyncio.sleep(self._random.uniform(1, 45))
                if self._random.random() < 0.3:
                    self.counts["resets"] += 1
                    connection.reset()

    async def http2_resident(self, delay):
        """The same over HTTP/2, with several requests at once, of which it gives one up."""
        await asyncio.sleep(delay)
        while True:
            async with self.connect("an HTTP/2 resident") as connection:
                http2 = Http2Connection(connection)
                for _ in range(self._random.randint(1, 5)):
                    http2.abandon(http2.send("GET", "/large"))
                    body = self._random.randbytes(self._random.randrange(2_000))
                    expected = {
                        http2.send("GET", "/small"): FILES["small"],
                        http2.send("POST", "/echo", body): body,
                    }
                    for stream, response in (await http2.read_responses(expected)).items():
                        self.counts["HTTP/2 requests"] += 1
                        self._judge(*response, expected[stream])
                    await asyncio.sleep(self._random.uniform(1, 20))
                if self._random.random() < 0.3:
                    self.counts["resets"] += 1
                    connection.reset()

    async def websocket_resident(self, delay):
        """Has a few messages echoed, and then leaves with a close or without one."""
        await asyncio.sleep(delay)
        url = f"ws://127.0.0.1:{self._port}/ws"
        while True:
            try:
                async with websockets.connect(url, open_timeout=PATIENCE) as peer:
                    self.counts["connections"] += 1
                    for _ in range(self._random.randint(1, 5)):
                        await self._echo_message(peer)
                        await asyncio.sleep(self._random.uniform(1, 20))
                    if self._random.random() < 0.3:
                        peer.transport.abort()
            except (OSError, websockets.WebSocketException) as error:
                self.faults[f"{type(error).__name__} in a WebSocket resident"] += 1

    async def _echo_message(self, peer):
        message = self._random.randbytes(self._random.choice([10, 1_000, 70_000]))
        async with asyncio.timeout(PATIENCE):
            await peer.send(message)
            if await peer.recv() != message:
                self.faults["a wrong WebSocket message"] += 1
        self.counts["WebSocket messages"] += 1

    async def nuisance(self, delay):
        await asyncio.sleep(delay)
        habits = [self._trickle_headers, self._read_late, self._abandon_download, self._cut_upload]
        while True:
            habit = self._random.choice(habits)
            async with self.connect(habit.__name__) as connection:
                self.counts["slow clients"] += 1
                await habit(connection)

    async def _trickle_headers(self, connection):
        response = asyncio.ensure_future(connection.read_response())
        try:
            connection.writer.write(b"GET /")
            while not (await asyncio.wait([response], timeout=1.5))[0]:
                connection.writer.write(b"a")
        finally:
            response.cancel()
        status, _ = response.result()
        if status != 408:
            self.faults[f"status {status} for headers that never end"] += 1

    async def _read_late(self, connection):
        connection.send("GET", "/large")
        await asyncio.sleep(8)
        await self.check_response(connection, FILES["large"])

    async def _abandon_download(self, connection):
        for _ in range(4):
            connection.send("GET", "/large")
        await asyncio.sleep(5)
        connection.reset()

    async def _cut_upload(self, connection):
        head = b"POST /echo HTTP/1.1\r\nHost: soak\r\nContent-Length: 200000\r\n\r\n"
        connection.writer.write(head + bytes(100_000))
        await asyncio.sleep(5)

    async def surge(self, size):
        """That many more clients arrive at once, and each asks three times without a pause."""

        async def visit():
            async with self.connect("a surge") as connection:
                for _ in range(3):
                    await self.echo(connection)

        await asyncio.gather(*(visit() for _ in range(size)))

    async def served_in_a_row(self, count):
        """Waits until a new client has had that many requests served, with none turned away."""
        async with self.connect("a recovery") as connection:
            served = 0
            while served < count:
                served = served + 1 if await self.echo(connection) else 0
