"""One connection sends INCR to a redis-server on another core, with so many commands in flight."""

import csv
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..entrants import LEAT_EPOLL, LEAT_URING
from ..model import Entrant, Faster, Sample, Trial, TrialError, Workload, sum_of_indices
from ..processes import CORES, TIMEOUT_SECONDS, client_sample, output_of, pinned

PROGRAM = "bench_redis"
SUBJECTS = [
    replace(leat, program=PROGRAM, source="install Debian's libhiredis-dev")
    for leat in (LEAT_URING, LEAT_EPOLL)
]
PEER = Entrant("redis-benchmark", "redis-benchmark", "install Debian's redis-tools")


def counter(port: int) -> int:
    with socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS) as connection:
        connection.sendall(b"INCRBY counter 0\r\n")
        return int(connection.recv(64).removeprefix(b":"))


def await_start(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError):
            counter(port)
            return
        time.sleep(0.01)
    raise TrialError("redis-server did not start")


@contextmanager
def redis_server(trial: Trial) -> Iterator[int]:
    """Starts one that keeps nothing on disk, and gives its port."""
    if not shutil.which("redis-server"):
        raise TrialError("install Debian's redis-server")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", ""]
        command = pinned(CORES[: trial.cores], ["redis-server", *options])
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                await_start(process, port)
                yield port
            finally:
                process.kill()


def peer_sample(trial: Trial, port: int, depth: int) -> Sample:
    """It times itself, as leat's program does. It checks no reply, so the server is asked."""
    options = ["-p", port, "-c", 1, "-P", depth, "-n", trial.count, "--csv"]
    output = output_of(trial, [trial.program, *options, "INCR", "counter"], [CORES[trial.cores]])
    rate = float(next(csv.DictReader(output.splitlines()))["rps"])
    wall_ns = round(trial.count / rate * 1e9)
    return Sample(wall_ns=wall_ns, cpu_ns=0, bytes=0, checksum=sum_of_indices(counter(port)))


def pipelined(depth: int, title: str) -> Workload:
    def run(trial: Trial) -> Sample:
        with redis_server(trial) as port:
            if trial.entrant is PEER:
                return peer_sample(trial, port, depth)
            return client_sample(trial, [trial.program, "redis", trial.count, port, depth])

    targets = tuple(Faster(subject, 0.9, (PEER,)) for subject in SUBJECTS)
    return Workload(f"redis-{depth}", title, run, targets, client=PROGRAM)


WORKLOADS = [
    pipelined(1, "a Redis INCR, one at a time"),
    pipelined(16, "the same, 16 in flight on a connection"),
    pipelined(64, "the same, 64 in flight"),
]
