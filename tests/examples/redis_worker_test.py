"""LEAT_REDIS_JOBS sets how many jobs the run with three workers has."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile

from support import PATIENCE, PROGRAM, SKIPPED, ExampleTest, connect, main, run, wait_until

JOBS = int(os.environ.get("LEAT_REDIS_JOBS", "3000"))


def encode(*words):
    texts = [str(word) for word in words]
    return f"*{len(texts)}\r\n" + "".join(f"${len(text)}\r\n{text}\r\n" for text in texts)


def read_reply(stream):
    line = stream.readline().decode().rstrip()
    kind, rest = line[:1], line[1:]
    if kind == "*":
        return [read_reply(stream) for _ in range(int(rest))]
    if kind == "$":
        return None if rest == "-1" else stream.read(int(rest) + 2)[:-2].decode()
    if kind in ("-", ""):
        raise ConnectionError(rest)
    return int(rest) if kind == ":" else rest


class Redis:
    """A server that syncs every write, on a port that stays reserved while it is down."""

    def __init__(self, test):
        self.folder = test.enterContext(tempfile.TemporaryDirectory())
        placeholder = test.enterContext(socket.socket())
        placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        placeholder.bind(("127.0.0.1", 0))
        self.port = placeholder.getsockname()[1]
        self.process = None
        test.addCleanup(self.kill)

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        command += ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(self.is_ready)

    def is_ready(self):
        try:
            return self.call("PING") == "PONG"
        except ConnectionError:
            return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def pipeline(self, commands):
        with connect(self.port) as connection, connection.makefile("rb") as replies:
            connection.sendall("".join(encode(*each) for each in commands).encode())
            return [read_reply(replies) for _ in commands]

    def call(self, *words):
        return self.pipeline([words])[0]

    def add_jobs(self, values):
        self.pipeline([("XADD", "jobs", "*", "n", n) for n in values])

    def entries(self, stream):
        rows = self.call("XRANGE", stream, "-", "+")
        return [dict(zip(words[::2], words[1::2], strict=True)) for _, words in rows]

    def pending(self):
        """How many entries each worker holds."""
        try:
            return dict(self.call("XPENDING", "jobs", "workers")[3])
        except ConnectionError:
            return {}


class RedisWorker(ExampleTest):
    def setUp(self):
        self.redis = Redis(self)

    def worker(self, name, *args):
        command = [PROGRAM, "--port", str(self.redis.port), "--name", name, *args]
        process = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.addCleanup(process.kill)
        self.assertIn(b"reads jobs", process.stdout.readline())
        return process

    def stop(self, *workers):
        for worker in workers:
            worker.send_signal(signal.SIGTERM)
        for worker in workers:
            self.assertEqual(worker.wait(PATIENCE), 0)

    def wait_for_results(self, count):
        """Patience is for each thousand, so that the count can be raised."""
        for step in (*range(0, count, 1000), count):
            wait_until(lambda step=step: self.redis.call("XLEN", "results") >= step)

    def test_killing_a_worker_and_restarting_redis_loses_no_job(self):
        self.redis.start()
        self.redis.add_jobs(range(JOBS))
        # The victim is the slowest, so that it surely dies with jobs in hand.
        victim, *survivors = (
            self.worker(name, "--work-ms", work, "--reclaim-after-ms", "500")
            for name, work in (("a", "1000"), ("b", "10"), ("c", "10"))
        )
        self.wait_for_results(JOBS // 10)
        wait_until(lambda: "a" in self.redis.pending())
        victim.kill()
        self.wait_for_results(JOBS // 3)
        self.redis.kill()
        self.redis.start()

        self.wait_for_results(JOBS)
        last_job = self.redis.call("XREVRANGE", "jobs", "+", "-", "COUNT", 1)[0][0]
        wait_until(lambda: last_job in self.redis.call("XINFO", "GROUPS", "jobs")[0])
        wait_until(lambda: not self.redis.pending())
        self.stop(*survivors)
        results = self.redis.entries("results")
        print(f"{JOBS} jobs gave {len(results)} results", file=sys.stderr)
        squares = {(int(each["n"]), int(each["square"])) for each in results}
        self.assertEqual(squares, {(n, n * n) for n in range(JOBS)})
        self.assertEqual(self.redis.entries("jobs:dead"), [])

    def test_it_may_start_before_redis_and_sets_bad_jobs_aside(self):
        worker = self.worker("a", "--work-ms", "0")
        self.redis.start()
        good, bad = [-3, "007", 2**32, -(2**63)], ["seven", "", "1.5", str(2**63)]
        self.redis.add_jobs(bad + good)
        self.redis.call("XADD", "jobs", "*", "other", 1)
        wait_until(lambda: len(self.redis.entries("jobs:dead")) == len(bad) + 1)
        self.stop(worker)
        expected = [{"n": str(n), "square": str(int(n) ** 2)} for n in good]
        self.assertCountEqual(self.redis.entries("results"), expected)
        dead = [each.get("n") for each in self.redis.entries("jobs:dead")]
        self.assertCountEqual(dead, [*bad, None])
        self.assertEqual(self.redis.pending(), {})

    def test_sigterm_finishes_the_jobs_in_hand_and_takes_no_more(self):
        self.redis.start()
        self.redis.add_jobs(range(2000))
        worker = self.worker("a", "--work-ms", "50")
        wait_until(self.redis.pending)
        self.stop(worker)
        self.assertEqual(self.redis.pending(), {})
        self.assertIn(self.redis.call("XLEN", "results"), range(1, 2000))

    def test_sigterm_stops_it_while_redis_is_away(self):
        self.stop(self.worker("a"))

    def test_a_missing_name_is_refused(self):
        self.assert_refused(run("--port", str(self.redis.port)), "--name")


if __name__ == "__main__":
    if not shutil.which("redis-server"):
        print("skipped: redis-server is not in PATH", file=sys.stderr)
        sys.exit(SKIPPED)
    main()
