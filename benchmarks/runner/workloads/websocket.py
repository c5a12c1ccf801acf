"""leat's WebSocket echo, beside its own echo of the same bytes over bare TCP."""

from dataclasses import replace

from ..entrants import LEAT_EPOLL, LEAT_URING
from ..model import Entrant, Faster, Workload
from .network import CLIENT, against_echo


def echo(connections: int, size: int, count: int) -> Workload:
    def within_15_percent(leat: Entrant) -> Faster:
        framed = replace(leat, program="bench_leat_ws", source="install what leat-http needs")
        bare = replace(leat, name=f"{leat.name} TCP", run=against_echo("echo", connections, size))
        return Faster(framed, round(1 / 1.15, 2), (bare,))

    return Workload(
        f"websocket-{connections}x{size}",
        f"a WebSocket echo of {size:,} B, {connections:,} at once, server's CPU time",
        against_echo("websocket", connections, size),
        (within_15_percent(LEAT_URING), within_15_percent(LEAT_EPOLL)),
        metric="cpu_ns",
        count=count,
        client=CLIENT,
    )


WORKLOADS = [echo(256, 64, count=40_000), echo(256, 16384, count=20_000)]
