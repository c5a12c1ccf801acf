import signal
import socket
from pathlib import Path

import support

CLIENT = Path(support.PROGRAM).with_name("rpc_client")


class RpcServer(support.ServerPromises, support.ExampleTest):
    def test_the_client_calls_each_method(self):
        server = self.start()
        result = support.run("--port", str(server.port), program=CLIENT)
        self.assertEqual(result.returncode, 0, result.stderr)
        for line in ("add(2, 3) = 5", "Tavistock at 50.55", "sleep(200) is done", "argument 2"):
            self.assertIn(line, result.stdout.decode())
        server.stop()

    def test_the_client_says_when_nobody_listens(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = str(unused.getsockname()[1])
            self.assert_refused(support.run("--port", port, program=CLIENT), "refused")

    def test_a_sum_that_overflows_is_an_error(self):
        server = self.start()
        with server.connect() as client:
            client.sendall(b"\x94\x00\x01\xa3add\x92\x01\xcf\x7f" + b"\xff" * 7)
            client.shutdown(socket.SHUT_WR)
            self.assertEqual(
                support.read_to_end(client), b"\x94\x01\x01\xb4the sum is too large\xc0"
            )

    def test_a_stop_waits_for_the_calls_in_flight(self):
        server = self.start("--grace", "1000")
        with server.connect() as client:
            client.sendall(b"\x94\x00\x01\xa5sleep\x91\x64" + b"\x94\x00\x02\xa3add\x92\x01\x02")
            first = client.recv(100)
            server.process.send_signal(signal.SIGINT)
            replies = first + support.read_to_end(client)
            self.assertEqual(replies, b"\x94\x01\x02\xc0\x03" + b"\x94\x01\x01\xc0\xc0")
            server.wait()


support.main()
