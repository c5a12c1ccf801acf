"""Stages as real handlers use them, beside fixed pools of workers on a channel."""

from dataclasses import replace

from ..entrants import ASIO, GO, LEAT, TOKIO
from ..model import Faster, Workload
from ..processes import in_process
from .one_core import pipeline_checksum


def beside_pools(
    name: str, title: str, *, asio: int, go: int, tokio: int, stages: int = 1, cores: int = 1
) -> Workload:
    """Each peer has the number of workers with which it was fastest. leat finds its own."""
    pools = ((ASIO, asio), (GO, go), (TOKIO, tokio))
    peers = tuple(replace(peer, run=in_process(name, workers)) for peer, workers in pools)
    return Workload(
        name,
        title,
        in_process(name),
        (Faster(LEAT, 2, peers),),
        checksum=pipeline_checksum(3, stages),
        cores=cores,
    )


WORKLOADS = [
    beside_pools(
        "pipeline-waiting",
        "an item through 4 stages whose handlers yield once, and a sink",
        asio=256,
        go=4,
        tokio=1,
        stages=4,
    ),
    beside_pools(
        "stage-call",
        "a call of a quick stage under a timeout, from 1,000 tasks",
        asio=64,
        go=4,
        tokio=1,
    ),
    beside_pools(
        "stage-threads",
        "an item from a loop through a quick stage on threads, and back",
        asio=1,
        go=2,
        tokio=1,
        cores=2,
    ),
]
