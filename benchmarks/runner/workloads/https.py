import tempfile
from dataclasses import replace
from pathlib import Path

from ..entrants import LEAT_EPOLL, LEAT_URING, NGINX
from ..model import Faster, Sample, Trial, Workload
from ..processes import CORES, client_sample, output_of, server
from ..web_servers import Server, nginx

CLIENT = "bench_https_load"
NGINX_CONFIG = Path(__file__).parents[2] / "https" / "nginx.conf"
LEATS = [
    replace(each, program="bench_leat_https", source="install Debian's libboost-dev and libssl-dev")
    for each in (LEAT_URING, LEAT_EPOLL)
]
SELF_SIGNED = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    " -subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
)


def beside_nginx(name: str, title: str, load: str, connections: int, count: int) -> Workload:
    def run(trial: Trial) -> Sample:
        with tempfile.TemporaryDirectory() as folder:
            identity = Path(folder, "identity.pem")
            identity.write_text(output_of(trial, SELF_SIGNED.split()))
            running: Server
            if trial.entrant is NGINX:
                running = nginx(CORES[: trial.cores], Path(folder), NGINX_CONFIG)
            else:
                running = server(trial, "https", identity)
            with running as (process, port):
                client = trial.programs[CLIENT]
                command = [client, load, trial.count, process, port, identity, connections]
                return client_sample(trial, command)

    return Workload(
        name,
        title,
        run,
        tuple(Faster(leat, 1, (NGINX,)) for leat in LEATS),
        metric="cpu_ns",
        checksum=lambda steps: steps,
        count=count,
        client=CLIENT,
    )


WORKLOADS = [
    beside_nginx(
        "https-256", "an HTTPS request, 256 connections, server's CPU time", "requests", 256, 20_000
    ),
    beside_nginx("https-handshake", "the same, each on a new connection", "handshakes", 16, 160),
]
