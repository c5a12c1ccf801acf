import random
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import support

NGINX_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path tmp;
  fastcgi_temp_path tmp;
  proxy_temp_path tmp;
  scgi_temp_path tmp;
  uwsgi_temp_path tmp;
  server {{ listen 127.0.0.1:{port} reuseport; root .; }}
}}
"""


def accepts(port):
    try:
        support.connect(port).close()
    except ConnectionError:
        return False
    return True


class Proxy(support.ServerPromises, support.ExampleTest):
    def setUp(self):
        self.upstream = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.upstream.settimeout(support.PATIENCE)
        self.required_args = ("--upstream", f"127.0.0.1:{self.upstream.getsockname()[1]}")

    def accept(self):
        far_end = self.enterContext(self.upstream.accept()[0])
        far_end.settimeout(support.PATIENCE)
        return far_end

    def tunnel(self, proxy):
        """The two ends of a new connection through the proxy."""
        return self.enterContext(proxy.connect()), self.accept()

    def reserve_port(self):
        """A port that refuses connections, and that only a program of this user can take."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def assert_passes(self, sender, receiver):
        sender.sendall(b"x")
        self.assertEqual(receiver.recv(1), b"x")

    def assert_reset(self, *ends):
        for end in ends:
            self.assertRaises(ConnectionResetError, end.recv, 1)

    @unittest.skipUnless(shutil.which("nginx") and shutil.which("curl"), "needs nginx and curl")
    def test_curl_gets_the_same_bytes_as_from_nginx_itself(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        port = self.reserve_port()
        (root / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=port))
        command = ["nginx", "-p", root, "-c", "nginx.conf", "-e", "stderr"]
        self.addCleanup(self.enterContext(subprocess.Popen(command)).kill)
        support.wait_until(lambda: accepts(port))
        proxy = self.start("--upstream", f"127.0.0.1:{port}")

        files = {str(size): random.Random(size).randbytes(size) for size in (0, 1, 32769, 20 << 20)}
        for name, data in files.items():
            (root / name).write_bytes(data)
        for through in (port, proxy.port):
            urls = [f"http://127.0.0.1:{through}/{name}" for name in files]
            result = support.run("-sSf", *urls, program="curl", check=True)
            self.assertTrue(result.stdout == b"".join(files.values()))
        proxy.stop()

    def test_either_side_may_finish_sending_and_go_on_receiving(self):
        proxy = self.start(*self.required_args)
        for first, second in (self.tunnel(proxy), reversed(self.tunnel(proxy))):
            first.sendall(b"question")
            first.shutdown(socket.SHUT_WR)
            self.assertEqual(support.read_to_end(second), b"question")
            second.sendall(b"answer")
            second.close()
            self.assertEqual(support.read_to_end(first), b"answer")

    def test_a_tunnel_lasts_while_either_side_sends_and_no_longer(self):
        client, far_end = self.tunnel(self.start(*self.required_args, "--idle-timeout", "1"))
        for _ in range(12):
            time.sleep(0.1)
            last_sent = time.monotonic()
            self.assert_passes(far_end, client)
        self.assert_reset(client, far_end)
        self.assertGreaterEqual(time.monotonic() - last_sent, 1)

    def test_a_client_past_the_limit_waits_for_a_place(self):
        proxy = self.start(*self.required_args, "--max-connections", "2")
        first, _ = self.tunnel(proxy), self.tunnel(proxy)
        third = self.enterContext(proxy.connect())
        self.assertEqual(select.select([self.upstream], [], [], 0.3)[0], [])
        for end in first:
            end.close()
        self.assert_passes(third, self.accept())

    def test_a_stop_refuses_new_clients_and_lets_a_tunnel_finish(self):
        proxy = self.start(*self.required_args, "--grace", "1000", "--max-connections", "1")
        client, far_end = self.tunnel(proxy)
        proxy.process.send_signal(signal.SIGTERM)
        support.wait_until(lambda: not accepts(proxy.port))
        self.assert_passes(client, far_end)
        self.assert_passes(far_end, client)
        client.close()
        far_end.close()
        proxy.wait()

    def test_a_tunnel_that_outlasts_the_grace_is_reset(self):
        proxy = self.start(*self.required_args, "--grace", "0.1")
        client, far_end = self.tunnel(proxy)
        self.assert_passes(client, far_end)
        proxy.stop()
        self.assert_reset(client, far_end)

    def test_an_upstream_that_is_down_is_logged_and_ends_only_the_connection(self):
        proxy = self.start("--upstream", f"127.0.0.1:{self.reserve_port()}")
        with self.assertRaises(ConnectionResetError), proxy.connect() as client:
            client.recv(1)
        proxy.stop()
        self.assertIn("Connection refused", proxy.log())

    def test_a_bad_upstream_is_refused(self):
        self.assert_refused(support.run("--port", "0", "--upstream", "127.0.0.1"), "127.0.0.1")
        self.assert_refused(support.run("--port", "0"), "--upstream")


support.main()
