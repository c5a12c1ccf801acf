import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import support


class EchoServer(support.ServerPromises, support.ExampleTest):
    def test_every_byte_comes_back(self):
        data = random.Random(1).randbytes(8 << 20)
        server = self.start()
        with server.connect() as client, ThreadPoolExecutor() as pool:
            echoed = pool.submit(support.read_to_end, client)
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            self.assertTrue(echoed.result() == data)
        server.stop()

    def test_a_stop_echoes_what_has_arrived_and_waits_for_no_idle_client(self):
        server = self.start("--grace", "1000")
        with server.connect() as client:
            client.sendall(b"a")
            self.assertEqual(client.recv(1), b"a")
            client.sendall(b"last words")
            server.process.send_signal(signal.SIGINT)
            self.assertEqual(support.read_to_end(client), b"last words")
            server.wait()


support.main()
