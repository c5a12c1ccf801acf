import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from string import Template

from ..entrants import GO, LEAT_EPOLL, LEAT_URING, NGINX
from ..model import Faster, Sample, Trial, TrialError, Workload
from ..processes import CORES, TIMEOUT_SECONDS, client_sample, pinned, server

CLIENT = "bench_http_load"
CONNECTIONS = 256
NGINX_CONFIG = Path(__file__).parents[2] / "peers" / "nginx" / "nginx.conf"
LEATS = [
    replace(each, program="bench_leat_http", source="install Debian's libboost-dev")
    for each in (LEAT_URING, LEAT_EPOLL)
]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(
    trial: Trial, files: Path | None = None, template: Path = NGINX_CONFIG
) -> Iterator[tuple[int, int]]:
    """As `server`, for a program that can neither pick a port nor say when it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if files:
            Path(folder, "www").symlink_to(files)
        config = Path(folder, "nginx.conf")
        config.write_text(Template(template.read_text()).substitute(port=port))
        command = [trial.program, "-p", folder, "-c", config, "-e", "stderr"]
        with subprocess.Popen(pinned(CORES[: trial.cores], command)) as process:
            try:
                deadline = time.monotonic() + TIMEOUT_SECONDS
                while not is_listening(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise TrialError("nginx did not start")
                    time.sleep(0.01)
                yield process.pid, port
            finally:
                process.kill()


def hello(name: str, title: str, depth: int, times: float, count: int) -> Workload:
    def run(trial: Trial) -> Sample:
        with nginx(trial) if trial.entrant is NGINX else server(trial, "http") as (process, port):
            client = trial.programs[CLIENT]
            command = [client, "http", trial.count, process, port, CONNECTIONS, depth]
            return client_sample(trial, command)

    return Workload(
        name,
        title,
        run,
        tuple(Faster(leat, times, (NGINX,)) for leat in LEATS),
        others=(GO,),
        metric="cpu_ns",
        checksum=lambda requests: requests,
        count=count,
        client=CLIENT,
    )


WORKLOADS = [
    hello("http-256", "an HTTP request, 256 connections, server's CPU time", 1, 1, 30_000),
    hello("http-pipelined", "the same, 16 requests pipelined", 16, 6, 100_000),
]
