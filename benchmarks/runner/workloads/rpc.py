"""Each entrant's own client calls its own server, from another core."""

from dataclasses import replace

from ..entrants import GO, LEAT_EPOLL, LEAT_URING
from ..model import Faster, Sample, Trial, Workload
from ..processes import client_sample, server

PROGRAM = "bench_rpc"
SUBJECTS = [
    replace(leat, program=PROGRAM, source="install Debian's libmsgpack-cxx-dev")
    for leat in (LEAT_URING, LEAT_EPOLL)
]


def call(trial: Trial) -> Sample:
    with server(trial, "rpc-server") as (_, port):
        return client_sample(trial, [trial.program, "rpc-client", trial.count, port])


WORKLOADS = [
    Workload(
        "rpc",
        "a call of add(a, b), 64 in flight on a connection",
        call,
        tuple(Faster(subject, 3, (GO,)) for subject in SUBJECTS),
        client=PROGRAM,
    ),
]
