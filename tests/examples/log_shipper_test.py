import collections
import contextlib
import gzip
import http.server
import math
import random
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import support


class Endpoint(http.server.ThreadingHTTPServer):
    """Stores rows by id. It refuses a whole batch that has poison in it."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/bulk"
        self.lock = threading.Lock()
        self.rows = {}
        self.statuses = collections.Counter()
        self.received = self.most_rows = self.most_bytes = 0
        self.interval = self.next_turn = self.down_until = 0
        self.room = math.inf

    def take(self, body):
        """Gives the status, or None to drop the connection."""
        now = time.monotonic()
        if now < self.down_until:
            return 503 if self.statuses[503] < self.statuses[None] else None
        if now < self.next_turn or len(self.rows) >= self.room:
            return 429
        if b"poison" in body:
            return 400
        self.next_turn = now + self.interval
        batch = [row.split("\t", 1) for row in body.decode().splitlines()]
        self.rows.update(batch)
        self.received += len(batch)
        self.most_rows = max(self.most_rows, len(batch))
        self.most_bytes = max(self.most_bytes, len(body))
        return 200

    def lines(self):
        return sorted(value for name, value in self.rows.items() if " " not in name)

    def counts(self):
        totals = collections.Counter()
        for name, value in self.rows.items():
            if " " in name:
                _log, _block, minute, key = name.split()
                totals[minute, key] += int(value)
        return totals


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        with self.server.lock:
            status = self.server.take(body) if self.path == "/bulk" else 404
            self.server.statuses[status] += 1
        if status:
            self.send_response(status)
            self.end_headers()

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


def make_lines(name, count):
    draw = random.Random(name)
    return [
        f"2027-01-31T09:{n // 150:02}:{n % 60:02}Z {draw.choice(['INFO', 'WARN', 'ERROR'])} "
        f'{name} said "caf\u00e9\\{n}"'
        for n in range(count)
    ]


def counts_of(lines):
    return collections.Counter((line[:16] + "Z", line.split()[1]) for line in lines)


def text_of(lines):
    return "".join(line + "\n" for line in lines).encode()


class LogShipper(support.ExampleTest):
    def setUp(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.logs, self.state = root / "logs", root / "state"
        self.logs.mkdir()
        self.endpoint = self.enterContext(Endpoint())
        threading.Thread(target=self.endpoint.serve_forever, args=[0.01]).start()
        self.addCleanup(self.endpoint.shutdown)
        self.args = [self.logs, "--url", self.endpoint.url, "--state", self.state]

    def ship(self, status=0):
        result = support.run(*self.args)
        self.assertEqual(result.returncode, status, result.stderr)

    def dead_letters(self):
        return (self.state / "dead_letters").read_bytes().splitlines()

    def assert_stored(self, lines):
        self.assertEqual(len(self.endpoint.lines()), len(lines))
        self.assertTrue(self.endpoint.lines() == sorted(lines))
        self.assertEqual(self.endpoint.counts(), counts_of(lines))

    def test_six_kills_a_rate_limit_and_an_outage_lose_nothing(self):
        plain, packed = make_lines("plain", 6000), make_lines("packed", 6000)
        (self.logs / "a.log").write_bytes(text_of(plain))
        (self.logs / "b.log.gz").write_bytes(gzip.compress(text_of(packed)))
        endpoint = self.endpoint
        endpoint.interval = 0.05
        for kill in range(1, 7):
            enough = len(endpoint.rows) + 1000
            # However late the kill comes, it finds work left.
            endpoint.room = enough + 300
            with subprocess.Popen([support.PROGRAM, *self.args]) as shipper:
                try:
                    support.wait_until(lambda enough=enough: len(endpoint.rows) >= enough)
                    if kill == 3:
                        endpoint.down_until = time.monotonic() + 1
                        support.wait_until(lambda: endpoint.statuses[503] > 0)
                    self.assertIsNone(shipper.poll())
                finally:
                    shipper.kill()
        endpoint.room = math.inf
        self.ship()
        self.assert_stored(plain + packed)
        self.assertEqual(self.dead_letters(), [])
        self.assertGreater(endpoint.statuses[429], 0)
        self.assertLessEqual(endpoint.most_rows, 500)

    def test_a_later_run_ships_only_what_is_new(self):
        lines, log = make_lines("app", 400), self.logs / "app.log"
        log.write_bytes(text_of(lines[:200]))
        self.ship()
        log.write_bytes(text_of(lines[:300])[:-9])
        self.ship()
        log.write_bytes(text_of(lines))
        self.ship()
        self.assert_stored(lines)
        received = self.endpoint.received
        self.ship()
        self.assertEqual(self.endpoint.received, received)

        (self.logs / "app.log.1.gz").write_bytes(gzip.compress(text_of(lines)))
        rotated = make_lines("next", 10)
        log.write_bytes(text_of(rotated))
        self.ship()
        self.assert_stored(lines + rotated)

    def test_a_new_log_with_the_same_heading_is_shipped_from_its_start(self):
        old, new = make_lines("old", 10), make_lines("new", 20)
        for lines in (old, new):
            (self.logs / "app.log").write_bytes(text_of(["# app 1.0", *lines]))
            self.ship(status=1)
        self.assert_stored(old + new)

    def test_batches_are_bounded_by_bytes(self):
        lines = [line + "x" * 100_000 for line in make_lines("long", 25)]
        (self.logs / "a.log").write_bytes(text_of(lines))
        self.ship()
        self.assert_stored(lines)
        self.assertLessEqual(self.endpoint.most_bytes, 1 << 20)

    def test_a_log_from_windows_is_read(self):
        lines = make_lines("app", 3)
        (self.logs / "caf\u00e9 1.log").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
        self.ship()
        self.assert_stored(lines)

    def test_bad_lines_become_dead_letters_alone(self):
        lines = make_lines("app", 100)
        bad = [
            b"no time",
            b"x" * (5 << 20),
            b"2027-01-31T09:00Z INFO a\r" * 2,
            b"2027-01-31T09:00Z INFO poison",
        ]
        (self.logs / "a.log").write_bytes(
            text_of(lines[:50]) + b"\n".join(bad) + b"\n" + text_of(lines[50:])
        )
        self.assert_refused(support.run(*self.args), "dead_letters")
        self.assertEqual(self.endpoint.lines(), sorted(lines))
        causes = [
            b"line 51 is not TIME KEY TEXT: no time",
            b"(over 4 MiB)",
            rb"a\r2027",
            b'"status 400"\t"a#',
        ]
        for letter, cause in zip(self.dead_letters(), causes, strict=True):
            self.assertIn(cause, letter)
        self.ship()

    def test_a_gzip_file_that_was_cut_short_is_finished_once_it_is_whole(self):
        lines, others = make_lines("app", 3000), make_lines("other", 10)
        packed = gzip.compress(text_of(lines))
        (self.logs / "a.gz").write_bytes(packed[: len(packed) // 2])
        (self.logs / "b.log").write_bytes(text_of(others))
        self.ship(status=1)
        self.assertIn(b"unexpected end of file", self.dead_letters()[-1])
        self.assertLess(set(others), set(self.endpoint.lines()))
        (self.logs / "a.gz").write_bytes(packed)
        self.ship()
        self.assert_stored(lines + others)

    def test_a_wrong_address_or_folder_stops_it_and_loses_nothing(self):
        lines = make_lines("app", 2000)
        (self.logs / "a.log").write_bytes(text_of(lines))
        result = support.run(self.logs, "--url", self.endpoint.url + "s", "--state", self.state)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"404", result.stderr)
        self.assert_refused(support.run("no-such-folder", *self.args[1:]), "no-such-folder")
        self.ship()
        self.assert_stored(lines)
        self.assertEqual(self.dead_letters(), [])


support.main()
