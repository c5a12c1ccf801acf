from collections.abc import Callable

from ..entrants import ASIO, COBALT, GO, LEAT, TBB, TOKIO
from ..model import AtMost, Faster, Workload, sum_of_indices
from ..processes import in_process

FIB_30 = 832_040
CALLS_IN_FIB_30 = 2_692_537


def pipeline_checksum(multiplier: int, steps: int) -> Callable[[int], int]:
    """The sum of the indices, each having been through `x * multiplier + 1` that many times."""
    offset = sum(pow(multiplier, step, 2**64) for step in range(steps))
    return lambda count: pow(multiplier, steps, 2**64) * sum_of_indices(count) + offset * count


WORKLOADS = [
    Workload(
        "call",
        "await a child task that is not inlined",
        in_process("call"),
        (Faster(LEAT, 3, (ASIO,)),),
        others=(COBALT, TOKIO),
    ),
    Workload(
        "generator",
        "an item from a generator that is not inlined",
        in_process("generator"),
        (Faster(LEAT, 2, (COBALT,)),),
    ),
    Workload(
        "spawn",
        "a trivial task, joined in batches of 1,000",
        in_process("spawn"),
        (Faster(LEAT, 1.4, (COBALT,)),),
        others=(ASIO, GO, TOKIO),
    ),
    Workload(
        "yield",
        "a switch between two tasks",
        in_process("yield"),
        (Faster(LEAT, 10, (ASIO,)),),
        others=(COBALT, GO, TOKIO),
    ),
    Workload(
        "ping-pong",
        "a round trip over two channels of 1",
        in_process("ping-pong"),
        (Faster(LEAT, 3, (COBALT,)),),
        others=(ASIO, GO, TOKIO),
    ),
    Workload(
        "channel",
        "an item through a channel of 1,024",
        in_process("channel"),
        (Faster(LEAT, 2, (COBALT,)),),
        others=(ASIO, GO, TOKIO),
    ),
    Workload(
        "channel-4x4",
        "the same with 4 senders and 4 receivers",
        in_process("channel-4x4"),
        (Faster(LEAT, 2, (COBALT,)),),
        others=(ASIO, GO),
    ),
    Workload(
        "pipeline",
        "an item through 4 stages of x*3+1 and a sink",
        in_process("pipeline"),
        (Faster(LEAT, 4, (ASIO,)),),
        others=(TBB, GO, TOKIO),
        checksum=pipeline_checksum(3, 4),
    ),
    Workload(
        "timers",
        "one of 100,000 tasks that sleep 1-10 ms, CPU time",
        in_process("timers"),
        (Faster(LEAT, 7, (ASIO,)),),
        others=(COBALT, GO, TOKIO),
        metric="cpu_ns",
        count=100_000,
    ),
    Workload(
        "timeout",
        "a timeout that never fires, around a yield",
        in_process("timeout"),
        (Faster(LEAT, 4.5, (TOKIO,)),),
        others=(ASIO, COBALT, GO),
    ),
    Workload(
        "parked",
        "one of 100,000 waiting tasks, resident memory",
        in_process("parked"),
        (AtMost(LEAT, 200, (TOKIO,)),),
        others=(ASIO, COBALT, GO),
        metric="bytes",
        count=100_000,
    ),
    Workload(
        "skynet-one-loop",
        "a task in a 10-ary tree with a million leaves, on one thread",
        in_process("skynet-one-loop"),
        (Faster(LEAT, 2.5, (TBB,)),),
        checksum=lambda _: sum_of_indices(1_000_000),
        count=1_111_111,
    ),
    Workload(
        "fib-when-all",
        "a call in fib(30), with both halves under when_all",
        in_process("fib-when-all"),
        (Faster(LEAT, 3, (TBB,)),),
        checksum=lambda _: FIB_30,
        count=CALLS_IN_FIB_30,
    ),
]
