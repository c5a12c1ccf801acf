import os
import resource
import shutil
import signal
import socket
import unittest

import support

_, HARD_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (HARD_LIMIT, HARD_LIMIT))


def descriptor_limit(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, HARD_LIMIT))


def reply(key):
    return b"%d -> %d\n" % (key, key * key)


class StagedServer(support.ServerPromises, support.ExampleTest):
    def clients(self, server, count):
        return [self.enterContext(server.connect()) for _ in range(count)]

    @unittest.skipUnless(shutil.which("nc"), "needs nc")
    def test_nc_gets_its_replies_in_order(self):
        port = str(self.start().port)
        requests = b"12\n 3 \r\ntwelve\n4294967296\n4294967295"
        result = support.run("-N", "127.0.0.1", port, program="nc", input=requests)
        error = b"error: send a whole number from 0 to 4294967295\n"
        self.assertEqual(result.stdout, reply(12) + reply(3) + error * 2 + reply(4294967295))

    def test_an_endless_request_is_refused_with_the_reason(self):
        with self.start().connect() as client:
            client.sendall(b"1" * 5000)
            self.assertIn(b"at most 1024 bytes", support.read_to_end(client))

    def test_a_thousand_clients_are_served_at_once(self):
        for limit in (HARD_LIMIT, 1024):
            server = self.start(preexec_fn=descriptor_limit(limit))
            clients = self.clients(server, 1000)
            for key, client in enumerate(clients):
                client.sendall(b"%d\n" % key)
            for key, client in enumerate(clients):
                self.assertEqual(client.recv(100), reply(key))
            self.assertRegex(server.stop(), r"(?m)^lookup .* 1000 +0 +0 +0 +0$")
            self.assertEqual(server.log(), "")
            for client in clients:
                client.close()

    @unittest.skipIf(
        "undefined" in os.environ.get("SANITIZERS", ""),
        "UBSan's type check opens a pipe, and reports a fault when it cannot",
    )
    def test_clients_past_the_descriptor_limit_wait_their_turn(self):
        server = self.start(preexec_fn=descriptor_limit(32))
        clients = self.clients(server, 100)
        for key, client in enumerate(clients):
            client.sendall(b"%d\n" % key)
            client.shutdown(socket.SHUT_WR)
        for key, client in enumerate(clients):
            self.assertEqual(support.read_to_end(client), reply(key))

    def test_a_request_that_a_stop_cuts_short_is_not_answered(self):
        server = self.start()
        with server.connect() as client:
            client.sendall(b"3\n12")
            self.assertEqual(client.recv(100), reply(3))
            server.stop()
            self.assertEqual(support.read_to_end(client), b"")

    def test_a_drain_answers_every_request_that_was_accepted(self):
        server = self.start("--grace", "1000")
        clients = self.clients(server, 50)
        for client in clients:
            client.sendall(b"0\n")
        for client in clients:
            self.assertEqual(client.recv(100), reply(0))
        for client in clients:
            client.sendall(b"".join(b"%d\n" % key for key in range(10)))

        server.process.send_signal(signal.SIGTERM)
        for client in clients:
            self.assertEqual(support.read_to_end(client), b"".join(map(reply, range(10))))
            client.close()
        self.assertRegex(server.wait(), r"(?m)^reply .* 550 +0 +0 +0 +0$")


support.main()
