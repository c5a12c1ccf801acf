import contextlib
import itertools
import re
import socket
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import support


def flood(client, name):
    """Sends numbered payments of three customers, until the server ends the connection."""
    with client, contextlib.suppress(ConnectionError):
        for start in itertools.count(0, 500):
            lines = (f"{name}-{n % 3},{n // 3}\n" for n in range(start, start + 500))
            client.sendall("".join(lines).encode())


class Ingest(support.ServerPromises, support.ExampleTest):
    def setUp(self):
        self.database = str(Path(self.enterContext(tempfile.TemporaryDirectory())) / "payments.db")
        self.required_args = ("--database", self.database)

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.database, support.PATIENCE)) as connection:
            return connection.execute(sql).fetchall()

    def rows(self):
        return self.query("SELECT customer, amount FROM payments ORDER BY rowid")

    def test_sigterm_under_load_loses_no_accepted_line_and_keeps_each_customer_in_order(self):
        server = self.start(*self.required_args, "--threads", "3", "--grace", "1")
        with ThreadPoolExecutor(8) as pool:
            try:
                for name in range(8):
                    pool.submit(flood, server.connect(), name)
                count = "SELECT count(*), count(DISTINCT customer) FROM payments"
                support.wait_until(lambda: min(self.query(count)[0]) == 24)
                output = server.stop()
            finally:
                server.process.kill()

        rows = self.rows()
        self.assertEqual(len(rows), int(re.search(r"accepted (\d+) lines", output)[1]))
        amounts = {}
        for customer, amount in rows:
            amounts.setdefault(customer, []).append(amount)
        for customer, stored in amounts.items():
            self.assertTrue(stored == list(range(len(stored))), customer)

    def test_a_line_that_a_stop_cuts_short_is_not_stored(self):
        server = self.start(*self.required_args)
        with server.connect() as client:
            client.sendall(b"alice,1\nalice,12")
            support.wait_until(self.rows)
            server.stop()
            self.assertEqual(support.read_to_end(client), b"accepted 1\n")
        self.assertEqual(self.rows(), [("alice", 1)])

    def test_lines_are_stored_however_they_end_and_a_bad_one_is_named(self):
        server = self.start(*self.required_args)
        with server.connect() as client:
            client.sendall(b"O'Neil, Ann,1\r\nbob,lots\nO'Neil, Ann,-2")
            client.shutdown(socket.SHUT_WR)
            self.assertEqual(support.read_to_end(client), b"accepted 3\n")
        server.stop()
        self.assertEqual(self.rows(), [("O'Neil, Ann", 1), ("O'Neil, Ann", -2)])
        self.assertIn("bob,lots", server.log())

    def test_a_line_in_another_format_is_skipped_and_not_misread(self):
        server = self.start(*self.required_args)
        with server.connect() as client:
            client.sendall(b'ann,1\rbob,2\nann,1,200\n"ann",3\n ann , 4 \n')
            client.shutdown(socket.SHUT_WR)
            self.assertEqual(support.read_to_end(client), b"accepted 4\n")
        server.stop()
        self.assertEqual(self.rows(), [("ann", 4)])
        self.assertEqual(server.log().count("skipped"), 3)

    def test_a_database_that_cannot_be_opened_is_refused(self):
        path = self.database + "/missing/payments.db"
        self.assert_refused(support.run("--port", "0", "--database", path), path)


support.main()
