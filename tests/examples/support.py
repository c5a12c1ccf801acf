"""Runs an example as its user would. A test file takes the program as its first argument."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = str(Path(sys.argv.pop(1)).resolve())
# Only a failing test waits this long.
PATIENCE = 30
SKIPPED = 77

# Everything here is on loopback, whatever proxy the environment names.
os.environ["no_proxy"] = "*"


def run(*args, program=PROGRAM, **options):
    """Runs the example to its end, and captures what it prints."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([program, *args], capture_output=True, timeout=PATIENCE, **options)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Server:
    """An example that listens on a free port."""

    def __init__(self, *args, program=PROGRAM, **options):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [program, "--port", "0", *args], stdout=subprocess.PIPE, stderr=self._log, **options
        )
        ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
        line = self.process.stdout.readline().decode() if ready else ""
        found = re.search(r"listening on \S*?([\d.]+):(\d+)", line)
        if not found:
            log = self.log()
            self.kill()
            raise AssertionError(f"the server did not start: {line}{log}")
        self.host, self.port = found[1], int(found[2])

    def connect(self):
        return connect(self.port)

    def log(self):
        """What it has written to standard error."""
        self._log.seek(0)
        return self._log.read()

    def wait(self):
        """Checks that it ends well, and gives the rest of its output."""
        output, _ = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, f"status {self.process.returncode}: {self.log()}"
        return output.decode()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait()

    def kill(self):
        with self.process, self._log:
            self.process.kill()


class ExampleTest(unittest.TestCase):
    def start(self, *args, **options):
        """Starts a server that does not outlive the test."""
        server = Server(*args, **options)
        self.addCleanup(server.kill)
        return server

    def assert_refused(self, result, cause):
        """The example has failed with one line, which names the cause."""
        self.assertIn(result.returncode, (1, 2))
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assertIn(cause, result.stderr.decode())


class ServerPromises:
    """What every server does. Mix it into an ExampleTest."""

    required_args = ()

    def test_help_names_the_port_option(self):
        result = run("--help")
        self.assertEqual(result.returncode, 0)
        self.assertIn(b"--port", result.stdout)

    def test_it_binds_loopback_and_stops_on_either_signal(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            server = self.start(*self.required_args)
            self.assertEqual(server.host, "127.0.0.1")
            server.stop(number)

    def test_sigusr1_prints_the_tasks_and_the_server_goes_on(self):
        server = self.start(*self.required_args)
        for dumps in (1, 2):
            server.process.send_signal(signal.SIGUSR1)
            wait_until(lambda dumps=dumps: server.log().count("loop 0 has ") == dumps)
        self.assertRegex(server.log(), r"waits for .* at \S+\.cpp:\d+")
        server.stop()

    def test_a_port_in_use_is_refused(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            self.assert_refused(run(*self.required_args, "--port", port), "already in use")

    def test_a_bad_address_is_refused(self):
        self.assert_refused(run(*self.required_args, "--host", "no address"), "no address")
        self.assert_refused(run(*self.required_args, "--port", "65536"), "65536")

    def test_an_unknown_backend_is_refused(self):
        result = run(*self.required_args, "--port", "0", env=os.environ | {"LEAT_BACKEND": "iocp"})
        self.assert_refused(result, "LEAT_BACKEND")


def main():
    if os.environ.get("LEAT_BACKEND") == "uring":
        probe = run(program=Path(PROGRAM).parent.parent / "tests/examples/backend_probe")
        if probe.returncode == SKIPPED:
            sys.stderr.buffer.write(probe.stderr)
            sys.exit(SKIPPED)
    unittest.main(verbosity=2)
