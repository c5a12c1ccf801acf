import asyncio
import os
import random
import select
import shutil
import signal
import ssl
import subprocess
import tempfile
import unittest
from pathlib import Path

import h11
import support
import websockets

FOLDER = tempfile.TemporaryDirectory()
ROOT = Path(FOLDER.name, "root")
LARGE = random.Random(1).randbytes(3 << 20)

ROOT.mkdir()
(ROOT / "index.html").write_text("<p>home")
(ROOT / "large.bin").write_bytes(LARGE)
(ROOT.parent / "secret").write_text("top secret")
(ROOT / "link").symlink_to("../secret")
CERT, KEY = str(ROOT.parent / "cert.pem"), str(ROOT.parent / "key.pem")


class Client:
    """A connection whose responses h11 reads. It raises on anything that breaks the protocol."""

    def __init__(self, test, server):
        self.socket = server.connect()
        test.addCleanup(self.socket.close)
        self.http = h11.Connection(h11.CLIENT)

    def send(self, *events):
        self.socket.sendall(b"".join(self.http.send(event) for event in events))

    def begin(self, method, target, *headers):
        self.send(h11.Request(method=method, target=target, headers=[("Host", "test"), *headers]))

    def next_event(self):
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.socket.recv(1 << 16))
        return event

    def response(self):
        head, pieces = self.next_event(), []
        while isinstance(event := self.next_event(), h11.Data):
            pieces.append(event.data)
        if self.http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self.http.start_next_cycle()
        return head.status_code, dict(head.headers), b"".join(pieces)

    def ask(self, method, target, *headers):
        self.begin(method, target, *headers)
        self.send(h11.EndOfMessage())
        return self.response()

    def metric(self, name):
        lines = self.ask("GET", "/metrics")[2].decode().splitlines()
        return float(next(line for line in lines if line.startswith(name)).split()[-1])


class WebPromises:
    """What holds with and without TLS."""

    required_args = ("--root", str(ROOT))
    scheme = "http"
    curl_args = ()

    def serve(self, *args, **options):
        return self.start(*self.required_args, *args, **options)

    def curl(self, server, path, *args, **options):
        url = f"{self.scheme}://127.0.0.1:{server.port}{path}"
        result = support.run("-qsS", *self.curl_args, *args, url, program="curl", **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def status(self, server, path, *args):
        return int(self.curl(server, path, "-o/dev/null", "-w%{http_code}", *args))

    def begin_staged_request(self, server, count):
        """Gives a client whose request has become the logic stage's `count`th."""
        client, watcher = Client(self, server), Client(self, server)
        client.begin("GET", "/")
        client.send(h11.EndOfMessage())
        name = 'leat_stage_accepted_total{stage="logic"}'
        support.wait_until(lambda: watcher.metric(name) == count)
        return client

    def open_websocket(self, server, **options):
        if self.status(server, "/ws") == 404:
            self.skipTest("leat-websocket is not built")
        if self.scheme == "https":
            options["ssl"] = ssl.create_default_context(cafile=CERT)
        url = f"{self.scheme.replace('http', 'ws')}://127.0.0.1:{server.port}/ws"
        return websockets.connect(url, max_size=None, open_timeout=support.PATIENCE, **options)

    def test_websocket_messages_are_echoed(self):
        async def talk():
            async with self.open_websocket(server) as socket:
                for message in ("", "caf\u00e9", b"\xff" * 126, "x" * 65536, LARGE):
                    await socket.send(message)
                    self.assertTrue(await socket.recv() == message)
                await socket.send(["in ", "", "pieces"])
                self.assertEqual(await socket.recv(), "in pieces")
                await (await socket.ping(b"there?"))
            self.assertEqual(socket.close_code, 1000)
            with self.assertRaisesRegex(websockets.InvalidHandshake, "403"):
                await self.open_websocket(server, origin="https://other.test")

        server = self.serve("--threads", "2")
        asyncio.run(talk())
        server.stop()
        self.assertNotRegex(server.log(), "error|WebSocket")

    def test_a_stop_closes_websockets_without_waiting_for_the_grace(self):
        async def talk():
            sockets = [await self.open_websocket(server) for _ in range(4)]
            await asyncio.to_thread(server.stop)
            for socket in sockets:
                await socket.wait_closed()
                self.assertEqual(socket.close_code, 1001)

        server = self.serve("--threads", "2", "--grace", "1000")
        asyncio.run(talk())

    def test_curl_gets_the_greeting_and_the_files(self):
        server = self.serve("--threads", "2")
        self.assertEqual(self.curl(server, "/hello"), b"Hello, World!")
        self.assertEqual(self.curl(server, "/hello", "--http1.0"), b"Hello, World!")
        self.assertEqual(self.curl(server, "/"), b"<p>home")
        self.assertTrue(self.curl(server, "/large.bin") == LARGE)
        self.assertTrue(self.curl(server, "/large.bin", "--range", "5-") == LARGE[5:])
        head = self.curl(server, "/index.html", "--head").lower()
        self.assertIn(b"content-type: text/html", head)
        self.assertRegex(head, rb"^http/2 " if self.scheme == "https" else rb"^http/1.1 ")
        self.assertEqual(self.status(server, "/", "--time-cond", str(ROOT / "index.html")), 304)
        self.assertEqual(self.status(server, "/absent"), 404)
        self.assertEqual(self.status(server, "/hello", "-XDELETE"), 405)
        server.stop()

    def test_curl_gets_its_upload_back_however_it_is_sent(self):
        server = self.serve()
        for header in ("Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"):
            args = ("--data-binary", "@-", "--expect100-timeout", "1000", "-H", header)
            self.assertTrue(self.curl(server, "/echo", *args, input=LARGE) == LARGE)
        server.stop()

    def test_h11_accepts_every_kind_of_response_on_one_connection(self):
        server = self.serve()
        client = Client(self, server)
        _, headers, _ = client.ask("HEAD", "/large.bin")
        self.assertEqual(int(headers[b"content-length"]), len(LARGE))
        unchanged = ("If-None-Match", headers[b"etag"])
        self.assertEqual(client.ask("GET", "/large.bin", unchanged)[0], 304)
        self.assertEqual(client.ask("GET", "/large.bin", ("Range", "bytes=-9"))[2], LARGE[-9:])
        self.assertEqual(client.ask("GET", "/", ("Range", "bytes=99-"))[0], 416)
        self.assertEqual(client.ask("HEAD", "/absent")[0], 404)
        self.assertTrue(client.ask("GET", "/large.bin")[2] == LARGE)

        client.begin("POST", "/echo", ("Transfer-Encoding", "chunked"), ("Expect", "100-continue"))
        self.assertEqual(client.next_event().status_code, 100)
        client.send(
            h11.Data(data=b"a"), h11.Data(data=b"b"), h11.EndOfMessage(headers=[("T", "1")])
        )
        self.assertEqual(client.response()[2], b"ab")
        self.assertEqual(client.ask("GET", "/hello", ("Connection", "close"))[0], 200)
        self.assertIsInstance(client.next_event(), h11.ConnectionClosed)
        server.stop()

    def test_pipelined_requests_are_answered_in_order_through_the_stages(self):
        server = self.serve("--threads", "2")
        bodies = {"/": b"<p>home", "/hello": b"Hello, World!", "/absent": b"404 Not Found\n"}
        targets = list(bodies) * 20
        client = Client(self, server)
        client.socket.sendall(
            "".join(f"GET {t} HTTP/1.1\r\nHost: a\r\n\r\n" for t in targets).encode()
        )
        for target in targets:
            # h11 does not pipeline, so it is told of each request only now.
            client.http.send(h11.Request(method="GET", target=target, headers=[("Host", "a")]))
            client.http.send(h11.EndOfMessage())
            self.assertEqual(client.response()[2], bodies[target])
        server.stop()

    def test_a_stop_finishes_the_requests_in_flight_and_waits_for_no_idle_client(self):
        server = self.serve("--threads", "2", "--work", "0.3", "--grace", "1000")
        idle, upload = Client(self, server), Client(self, server)
        idle.ask("GET", "/hello")
        upload.begin("POST", "/echo", ("Content-Length", "4"), ("Expect", "100-continue"))
        upload.next_event()
        staged = self.begin_staged_request(server, 1)

        server.process.send_signal(signal.SIGTERM)
        self.assertEqual(idle.socket.recv(1), b"")
        upload.send(h11.Data(data=b"late"), h11.EndOfMessage())
        self.assertEqual(staged.response()[2], b"<p>home")
        self.assertEqual(upload.response()[2], b"late")
        server.wait()

    def test_a_stop_answers_the_requests_that_have_arrived_unread(self):
        server = self.serve("--threads", "2")
        clients = [Client(self, server) for _ in range(200)]
        # Connections are accepted in order, and dealt to the loops in turn.
        for client in clients[-2:]:
            client.ask("GET", "/hello")
        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)
        for client in clients:
            client.begin("GET", "/")
            client.send(h11.EndOfMessage())
        server.process.send_signal(signal.SIGTERM)
        server.process.send_signal(signal.SIGCONT)
        for client in clients:
            self.assertEqual(client.response()[2], b"<p>home")
            client.socket.close()
        server.wait()


class WebServer(WebPromises, support.ServerPromises, support.ExampleTest):
    def test_a_missing_root_is_refused(self):
        self.assert_refused(support.run("--root", str(ROOT / "absent")), "absent")

    def test_nothing_outside_the_root_is_served(self):
        server = self.serve()
        for path in ("/../secret", "/%2e%2e/secret", "/..%2fsecret", "/index.html%00", "/link"):
            self.assertIn(self.status(server, path, "--path-as-is"), (400, 404))
        server.stop()

    def test_overload_gets_a_503_without_waiting_for_the_stages(self):
        server = self.serve("--queue", "2", "--work", "1000", "--grace", "0")
        for count in (1, 2):
            self.begin_staged_request(server, count)
        client = Client(self, server)
        status, headers, _ = client.ask("GET", "/")
        self.assertEqual((status, headers[b"retry-after"]), (503, b"1"))
        self.assertEqual(client.ask("GET", "/hello")[0], 200)
        refused = 'leat_http_requests_total{method="GET",route="/{path...}",status="503"}'
        self.assertEqual(client.metric(refused), 1)
        server.stop()

    def test_uploads_share_a_bounded_memory_and_give_it_back(self):
        server = self.serve("--upload-mib", "4", "--grace", "0")

        def upload(body, missing=0):
            client = Client(self, server)
            client.begin("POST", "/echo", ("Content-Length", str(len(body) + missing)))
            client.send(h11.Data(data=body), *([] if missing else [h11.EndOfMessage()]))
            return client

        # Whichever is refused gives its share back, and then the other fits.
        pair = [upload(LARGE, missing=1) for _ in range(2)]
        answered = select.select([client.socket for client in pair], [], [], 30)[0]
        refused, held = pair if pair[0].socket in answered else reversed(pair)
        self.assertEqual(refused.response()[0], 503)
        self.assertEqual(upload(b"small").response()[2], b"small")
        held.socket.close()
        support.wait_until(lambda: upload(LARGE).response()[2] == LARGE)
        server.stop()

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")
    def test_promtool_accepts_the_metrics(self):
        server = self.serve()
        self.curl(server, "/")
        metrics = self.curl(server, "/metrics")
        self.assertIn(b'stage="storage"', metrics)
        self.assertIn(b"leat_http_request_duration_seconds_bucket", metrics)
        result = support.run("check", "metrics", program="promtool", input=metrics)
        self.assertEqual(result.returncode, 0, result.stderr)
        server.stop()

    @unittest.skipUnless(b"--console" in support.run("--help").stdout, "leat-terminal is not built")
    def test_the_console_prints_the_report_and_quits(self):
        server = self.serve("--console", stdin=subprocess.PIPE)
        server.process.stdin.write(b"what\n Report\r\nquit\n")
        self.assertRegex(server.wait(), r"(?s)stops the server.*logic.*storage")


@unittest.skipUnless(b"--cert" in support.run("--help").stdout, "leat-tls is not built")
class SecureWebServer(WebPromises, support.ExampleTest):
    scheme = "https"
    curl_args = ("--cacert", CERT)

    @classmethod
    def setUpClass(cls):
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        files = ("-addext", "subjectAltName=IP:127.0.0.1", "-out", CERT, "-keyout", KEY)
        support.run(*request.split(), *files, program="openssl", check=True)

    def serve(self, *args, **options):
        server = super().serve("--cert", CERT, "--key", KEY, *args, **options)
        context = ssl.create_default_context(cafile=CERT)
        # An end without close_notify raises.
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        server.connect = lambda: context.wrap_socket(
            support.connect(server.port), server_hostname=server.host, suppress_ragged_eofs=False
        )
        return server

    def test_files_that_cannot_be_used_are_refused_before_it_listens(self):
        for args, cause in (
            (("--key", KEY), "--cert"),
            (("--cert", CERT), "no private key"),
            (("--cert", KEY, "--key", CERT), "no certificate"),
            (("--cert", CERT, "--key", KEY + ".absent"), "key.pem.absent"),
        ):
            result = support.run(*self.required_args, "--port", "0", *args)
            self.assert_refused(result, cause)
            self.assertEqual(result.stdout, b"")

    def test_a_client_that_speaks_plain_http_is_logged_and_harms_nobody(self):
        server = self.serve()
        with support.connect(server.port) as plain:
            plain.sendall(b"GET /hello HTTP/1.1\r\nHost: a\r\n\r\n")
            self.assertNotIn(b"Hello", support.read_to_end(plain))
        self.assertEqual(self.curl(server, "/hello"), b"Hello, World!")
        self.assertIn("plain HTTP", server.log())
        server.stop()


with FOLDER:
    support.main()
