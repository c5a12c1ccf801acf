"""echo_server.py [CERTIFICATE KEY]: prints its port, and echoes until its input ends."""

import asyncio
import ssl
import sys

import websockets


async def echo(socket):
    if tls := socket.transport.get_extra_info("ssl_object"):
        assert tls.selected_alpn_protocol() != "h2"
    async for message in socket:
        if message == "ping":
            await (await socket.ping(b"there?"))
            await socket.send(["po", "", "ng"])
        elif message == "close":
            await socket.close(4000, "as asked")
        else:
            await socket.send(message)


async def main():
    context = None
    if sys.argv[1:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[1:])
        # As a real site does. A WebSocket must not be opened over HTTP/2.
        context.set_alpn_protocols(["h2", "http/1.1"])
    async with websockets.serve(echo, "127.0.0.1", 0, ssl=context, subprotocols=["v1"]) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
