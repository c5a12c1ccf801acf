"""Servers under open-loop load. All get the same rates, which are shares of leat's capacity."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from ..build import uring_works
from ..entrants import ASIO, GO, LEAT_EPOLL, LEAT_URING, NGINX
from ..model import Entrant, Sample, Trial, Workload
from ..processes import client_sample, listening, server
from . import http

CLIENT = "bench_load"
CONNECTIONS = 64
CAPACITY_RUNS = 3
FILE_SERVERS = tuple(http.LEATS)
WEB_SERVERS = tuple(replace(leat, program="web_server") for leat in http.LEATS)
ECHO_SERVERS = tuple(replace(leat, program="staged_echo_leat") for leat in (LEAT_URING, LEAT_EPOLL))
ASIO_ECHO = replace(ASIO, program="staged_echo_asio")

Server = AbstractContextManager[tuple[int, int]]


@dataclass(frozen=True)
class Service:
    start: Callable[[Trial, Path], Server]  # Takes the folder that holds the body, as "body".
    request: str
    body: bytes

    def load(self, trial: Trial, rate: float) -> Sample:
        folder = trial.scratch.resolve() / "www"
        folder.mkdir(exist_ok=True)
        (folder / "body").write_bytes(self.body)
        with self.start(trial, folder) as (process, port):
            command = [trial.programs[CLIENT], "paced", trial.count, process, port, CONNECTIONS]
            return client_sample(trial, [*command, rate, self.request, folder / "body"])


def start_web(trial: Trial, folder: Path) -> Server:
    if trial.entrant is NGINX:
        return http.nginx(trial, folder)
    if trial.entrant in WEB_SERVERS:
        return listening(trial, [trial.program, "--port", 0, "--root", folder])
    return server(trial, "http", folder)


def start_echo(trial: Trial, _: Path) -> Server:
    return (
        server(trial, "staged-echo") if trial.entrant is GO else listening(trial, [trial.program])
    )


def web(path: str, body: bytes) -> Service:
    return Service(start_web, f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", body)


def static_files(size: int) -> Service:
    return web("/body", bytes(index % 251 for index in range(size)))


def under_load(
    name: str,
    title: str,
    service: Service,
    count: int,
    leats: tuple[Entrant, ...],
    peers: tuple[Entrant, ...],
) -> list[Workload]:
    capacities: list[float] = []

    def capacity(trial: Trial) -> float:
        """The requests a second of leat's slower backend, with every connection kept busy."""
        if not capacities:
            for leat in (each for each in leats if uring_works() or not each.needs_uring):
                runs = [service.load(replace(trial, entrant=leat), 0) for _ in range(CAPACITY_RUNS)]
                capacities.append(median(count * 1e9 / run["wall_ns"] for run in runs))
        return min(capacities)

    def at(percent: int) -> Workload:
        return Workload(
            f"{name}-{percent}",
            f"{title}, {percent}% load",
            lambda trial: service.load(trial, capacity(trial) * percent / 100),
            targets=(),
            others=(*leats, *peers),
            metric="cpu_ns",
            checksum=lambda requests: requests,
            count=count,
            client=CLIENT,
            table="latency",
        )

    return [at(50), at(90)]


HELLO = web("/hello", b"Hello, World!")
LINE = "x" * 63 + "\n"
ECHO = Service(start_echo, LINE, LINE.encode())

WORKLOADS = [
    *under_load("web-hello", "/hello", HELLO, 30_000, WEB_SERVERS, (NGINX, GO)),
    *under_load(
        "web-file", "a file of 4 KiB", static_files(4096), 10_000, WEB_SERVERS, (NGINX, GO)
    ),
    *under_load("staged-echo", "a line of 64 B", ECHO, 30_000, ECHO_SERVERS, (ASIO_ECHO, GO)),
]
