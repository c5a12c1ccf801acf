"""Servers under open-loop load. All get the same rates, which are shares of leat's capacity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from ..build import uring_works
from ..entrants import ASIO, GO, LEAT_EPOLL, LEAT_URING, NGINX
from ..model import Entrant, Faster, Sample, Trial, Workload
from ..processes import CORES, listening, server
from ..web_servers import Server, nginx
from . import http

CLIENT = http.PACED_CLIENT
CAPACITY_RUNS = 3
FILE_SERVERS = tuple(http.LEATS)
WEB_SERVERS = tuple(replace(leat, program="web_server") for leat in http.LEATS)
ECHO_SERVERS = tuple(replace(leat, program="staged_echo_leat") for leat in (LEAT_URING, LEAT_EPOLL))
ASIO_ECHO = replace(ASIO, program="staged_echo_asio")


@dataclass(frozen=True)
class Service:
    start: Callable[[Trial, Path], Server]  # Takes the folder that holds the body, as "body".
    request: str
    body: bytes

    def load(self, trial: Trial, rate: float) -> Sample:
        body = http.put(trial, "body", self.body)
        return http.paced(trial, self.start(trial, body.parent), self.request, body, rate)


def start_web(trial: Trial, folder: Path) -> Server:
    if trial.entrant is NGINX:
        return nginx(CORES[: trial.cores], folder)
    if trial.entrant in WEB_SERVERS:
        return listening(trial, [trial.program, "--port", 0, "--root", folder])
    return server(trial, "http", folder)


def start_echo(trial: Trial, _: Path) -> Server:
    return (
        server(trial, "staged-echo") if trial.entrant is GO else listening(trial, [trial.program])
    )


def static_files(size: int) -> Service:
    return Service(start_web, http.get("body"), bytes(index % 251 for index in range(size)))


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


HELLO = Service(start_web, http.get("hello"), http.HELLO)
FILE = static_files(4096)
LINE = "x" * 63 + "\n"
ECHO = Service(start_echo, LINE, LINE.encode())

HELLO_TAIL = replace(
    under_load("", "", HELLO, 30_000, FILE_SERVERS, ())[0],
    name="http-p99",
    title="/hello at half of capacity, 99th percentile",
    targets=tuple(Faster(leat, 1, (NGINX,)) for leat in FILE_SERVERS),
    metric="p99_ns",
    table="peers",
)

WORKLOADS = [
    *under_load("web-hello", "/hello", HELLO, 30_000, WEB_SERVERS, (NGINX, GO)),
    *under_load("web-file", "a file of 4 KiB", FILE, 10_000, WEB_SERVERS, (NGINX, GO)),
    *under_load("staged-echo", "a line of 64 B", ECHO, 30_000, ECHO_SERVERS, (ASIO_ECHO, GO)),
]
