from collections.abc import Callable

from ..entrants import ASIO, C_EPOLL, C_URING, GO, LEAT_EPOLL, LEAT_URING, TOKIO
from ..model import AtMost, Faster, Sample, Trial, Workload
from ..processes import client_sample, server

CLIENT = "bench_load"
IDLE_CONNECTIONS = 10_000


def against_echo(load: str, connections: int, size: int) -> Callable[[Trial], Sample]:
    def run(trial: Trial) -> Sample:
        with server(trial, "echo") as (process, port):
            command = [trial.programs[CLIENT], load, trial.count, process, port, connections, size]
            return client_sample(trial, command)

    return run


def echo(connections: int, size: int, count: int) -> Workload:
    return Workload(
        f"echo-{connections}x{size}",
        f"a round trip of {size:,} B, {connections:,} at once, server's CPU time",
        against_echo("echo", connections, size),
        (
            Faster(LEAT_URING, 0.95, (C_URING,)),
            Faster(LEAT_URING, 1, (ASIO,)),
            Faster(LEAT_EPOLL, 0.95, (C_EPOLL,)),
            Faster(LEAT_EPOLL, 1, (ASIO,)),
        ),
        others=(GO, TOKIO) if (connections, size) == (256, 64) else (),
        metric="cpu_ns",
        count=count,
        client=CLIENT,
    )


ECHO = [
    echo(1, 64, count=10_000),
    echo(256, 64, count=40_000),
    echo(4096, 64, count=30_000),
    echo(1, 16384, count=10_000),
    echo(256, 16384, count=20_000),
    echo(4096, 16384, count=15_000),
]

IDLE = [
    Workload(
        "idle-memory",
        "one of 10,000 idle connections, resident memory",
        against_echo("idle-memory", IDLE_CONNECTIONS, 64),
        (AtMost(LEAT_URING, 1024), AtMost(LEAT_EPOLL, 1024)),
        metric="bytes",
        count=IDLE_CONNECTIONS,
        client=CLIENT,
    ),
    Workload(
        "idle-cpu",
        "the same, CPU time in half a second",
        against_echo("idle-cpu", IDLE_CONNECTIONS, 64),
        (AtMost(LEAT_URING, 0), AtMost(LEAT_EPOLL, 0)),
        metric="cpu_ns",
        count=IDLE_CONNECTIONS,
        client=CLIENT,
    ),
]
