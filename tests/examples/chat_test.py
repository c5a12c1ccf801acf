import itertools
import signal
import socket

import support


class Chat(support.ServerPromises, support.ExampleTest):
    def join(self, server):
        """A member's socket and the lines that it gets, after the news of its own arrival."""
        client = self.enterContext(server.connect())
        lines = self.enterContext(client.makefile("rb"))
        self.assertIn(b"has joined", lines.readline())
        return client, lines

    def test_everybody_hears_who_comes_what_is_said_and_who_goes(self):
        server = self.start()
        _, listener = self.join(server)
        speaker, echo = self.join(server)
        speaker.sendall(b"hello\r\n\x1b[2Jbye")
        speaker.shutdown(socket.SHUT_WR)
        said = b"guest2: hello\nguest2:  [2Jbye\n"
        self.assertEqual(echo.read(), said)
        server.stop()
        self.assertEqual(listener.read(), b"* guest2 has joined\n" + said + b"* guest2 has left\n")

    def test_a_client_that_never_reads_stalls_nobody_and_is_disconnected(self):
        server = self.start()
        self.join(server)
        speaker, echo = self.join(server)
        number = 0
        while "guest1 fell" not in server.log():
            self.assertLess(number, 20_000)
            batch = [b"%04000d\n" % n for n in range(number, number + 100)]
            number += len(batch)
            speaker.sendall(b"".join(batch))
            for line in batch:
                heard = echo.readline()
                if heard == b"* guest1 has left\n":
                    heard = echo.readline()
                self.assertEqual(heard, b"guest2: " + line)
        server.stop()

    def test_members_who_all_speak_at_once_are_not_taken_for_slow_ones(self):
        server = self.start()
        members = [self.join(server) for _ in range(40)]
        # While the server is stopped, all the lines gather for one turn of its loop.
        server.process.send_signal(signal.SIGSTOP)
        for client, _ in members:
            client.sendall(b"hello\n" * 40)
        server.process.send_signal(signal.SIGCONT)
        for _, lines in members:
            heard = (line for line in lines if line.endswith(b": hello\n"))
            self.assertEqual(len(list(itertools.islice(heard, 1600))), 1600)

    def test_a_line_past_the_limit_ends_only_its_sender(self):
        server = self.start()
        _, listener = self.join(server)
        self.join(server)[0].sendall(b"x" * 5000)
        self.assertEqual(listener.readline(), b"* guest2 has joined\n")
        self.assertEqual(listener.readline(), b"* guest2 has left\n")
        support.wait_until(lambda: "4096" in server.log())


support.main()
