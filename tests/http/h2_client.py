"""Sends bodies on several streams at once, and expects each back with a trailer.

h2 shares no code with nghttp2, and raises an exception for whatever breaks the protocol.
"""

import random
import socket
import ssl
import sys
from urllib.parse import urlsplit

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

url = urlsplit(sys.argv[1])
link = socket.create_connection((url.hostname, url.port), timeout=60)
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
if url.scheme == "https":
    context = ssl.create_default_context(cafile=sys.argv[2])
    context.set_alpn_protocols(["h2"])
    link = context.wrap_socket(link, server_hostname=url.hostname)
    assert link.selected_alpn_protocol() == "h2"

connection = H2Connection(H2Configuration(header_encoding="ascii"))
connection.initiate_connection()
sizes = [0, 1, 16_384, 65_535, 500_000]
bodies = {2 * n + 1: random.Random(n).randbytes(size) for n, size in enumerate(sizes)}
head = {":method": "POST", ":scheme": url.scheme, ":authority": url.netloc, ":path": url.path}
for stream in bodies:
    connection.send_headers(stream, head.items())

unsent = dict(bodies)
received = dict.fromkeys(bodies, b"")
trailers = {}
while len(trailers) < len(bodies):
    for stream, rest in list(unsent.items()):
        while size := min(len(rest), connection.local_flow_control_window(stream), 10_000):
            connection.send_data(stream, rest[:size])
            rest = unsent[stream] = rest[size:]
        if not rest:
            connection.send_headers(stream, [("said", str(stream))], end_stream=True)
            del unsent[stream]
    link.sendall(connection.data_to_send())

    data = link.recv(65_536)
    assert data, "the server closed the connection"
    for event in connection.receive_data(data):
        assert not isinstance(event, events.StreamReset | events.ConnectionTerminated), event
        if isinstance(event, events.DataReceived):
            received[event.stream_id] += event.data
            connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, events.TrailersReceived):
            trailers[event.stream_id] = event.headers

assert received == bodies
assert trailers == {stream: [("heard", str(stream))] for stream in bodies}
print(len(bodies), "streams came back whole")
