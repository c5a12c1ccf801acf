import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..entrants import C_EPOLL, C_URING, GO, LEAT_EPOLL, LEAT_URING, NGINX
from ..model import Entrant, Faster, Sample, Trial, TrialError, Workload
from ..processes import CORES, client_sample, output_of, server
from ..web_servers import Server, h2o, nginx

CLIENT = "bench_http_load"
PACED_CLIENT = "bench_load"
CONNECTIONS = 256
HELLO = b"Hello, World!"
SMALL_FILE = bytes(index % 251 for index in range(4096))

LEATS = [
    replace(each, program="bench_leat_http", source="install what leat-http needs")
    for each in (LEAT_URING, LEAT_EPOLL)
]
CANNED = tuple(replace(each, program=f"{each.program}_http") for each in (C_URING, C_EPOLL))
H2O = Entrant("h2o", "h2o", "install Debian's h2o")
CURL = Entrant("libcurl", "bench_curl", "install Debian's libcurl4-openssl-dev")


def put(trial: Trial, name: str, body: bytes) -> Path:
    """Gives the path of a file that is served. It is not written again for each run."""
    path = trial.scratch.resolve() / "www" / name
    path.parent.mkdir(exist_ok=True)
    if not path.exists() or path.read_bytes() != body:
        path.write_bytes(body)
    return path


def site(trial: Trial) -> Path:
    """h2o has no fixed responses, so its /hello is a file."""
    return put(trial, "hello", HELLO).parent


def start(trial: Trial, nginx_protocol: str = "") -> Server:
    cores = CORES[: trial.cores]
    if trial.entrant.name == NGINX.name:
        return nginx(cores, site(trial), protocol=nginx_protocol)
    if trial.entrant is H2O:
        return h2o(cores, site(trial))
    return server(trial, "http", site(trial))


def hello(depth: int) -> Callable[[Trial], Sample]:
    def run(trial: Trial) -> Sample:
        with start(trial) as (process, port):
            client = trial.programs[CLIENT]
            command = [client, "http", trial.count, process, port, CONNECTIONS, depth]
            return client_sample(trial, command)

    return run


def paced(trial: Trial, running: Server, request: str, answer: Path, rate: float = 0) -> Sample:
    """Sends `request` at that rate on 64 connections, or with 0 as fast as it is answered."""
    with running as (process, port):
        command = [trial.programs[PACED_CLIENT], "paced", trial.count, process, port, 64]
        return client_sample(trial, [*command, rate, request, answer])


def get(name: str) -> str:
    return f"GET /{name} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"


def small_file(trial: Trial) -> Sample:
    return paced(trial, start(trial), get("small"), put(trial, "small", SMALL_FILE))


def cpu_time(process: int) -> int:
    # The kernel settles a thread's CPU time when it sleeps.
    time.sleep(0.01)
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(process, ctypes.byref(clock)) != 0:
        raise TrialError("the server has ended")
    return time.clock_gettime_ns(clock.value)


def by_h2load(trial: Trial) -> Sample:
    with start(trial, nginx_protocol="http2") as (process, port):

        def load(count: int) -> str:
            command = ["h2load", "-n", count, "-c", 16, "-m", 16, f"http://127.0.0.1:{port}/hello"]
            return output_of(trial, command, [CORES[trial.cores]])

        load(trial.count // 10)
        cpu_ns, wall_ns = cpu_time(process), time.monotonic_ns()
        report = load(trial.count)
        wall_ns, cpu_ns = time.monotonic_ns() - wall_ns, cpu_time(process) - cpu_ns
    found = re.search(r"status codes: (\d+) 2xx.*\((\d+)\) data", report, re.DOTALL)
    if not found or int(found[2]) != int(found[1]) * len(HELLO):
        raise TrialError(f"h2load did not get the bodies: {report}")
    return Sample(wall_ns=wall_ns, cpu_ns=cpu_ns, bytes=0, checksum=int(found[1]))


def as_client(trial: Trial) -> Sample:
    with nginx(CORES[: trial.cores]) as (_, port):
        url = f"http://127.0.0.1:{port}/hello"
        return client_sample(trial, [trial.program, "http-client", trial.count, url])


def against(peers: tuple[Entrant, ...], times: float) -> tuple[Faster, ...]:
    return tuple(Faster(leat, times, peers) for leat in LEATS)


def one_each(requests: int) -> int:
    return requests


WORKLOADS = [
    Workload(
        "http-256",
        "an HTTP request, 256 connections, server's CPU time",
        hello(depth=1),
        against((NGINX,), 1),
        others=(GO, *CANNED),
        metric="cpu_ns",
        checksum=one_each,
        count=30_000,
        client=CLIENT,
    ),
    Workload(
        "http-pipelined",
        "the same, 16 pipelined, beside C loops that parse nothing",
        hello(depth=16),
        against(CANNED, 0.85),
        others=(replace(NGINX, count=50_000), replace(GO, count=50_000)),
        metric="cpu_ns",
        checksum=one_each,
        count=400_000,
        client=CLIENT,
    ),
    Workload(
        "http-file",
        "a file of 4 KiB, 64 connections, server's CPU time",
        small_file,
        against((H2O, NGINX), 1),
        metric="cpu_ns",
        checksum=one_each,
        count=30_000,
        client=PACED_CLIENT,
    ),
    Workload(
        "http2",
        "an HTTP/2 request from h2load, 16 streams on 16 connections, server's CPU time",
        by_h2load,
        against((NGINX,), 1.2),
        others=(H2O,),
        metric="cpu_ns",
        checksum=one_each,
        count=80_000,
        client="h2load",
    ),
    Workload(
        "http-client",
        "a request to nginx, 64 at once, client's CPU time",
        as_client,
        against((GO, CURL), 2),
        metric="cpu_ns",
        checksum=lambda requests: requests * len(HELLO),
        count=20_000,
        client="nginx",
    ),
]
