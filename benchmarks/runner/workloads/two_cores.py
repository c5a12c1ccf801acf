from dataclasses import replace

from ..entrants import ASIO, GO, LEAT, TBB, TOKIO
from ..model import Faster, Workload, sum_of_indices
from ..processes import in_process
from .one_core import CALLS_IN_FIB_30, FIB_30, pipeline_checksum

LEAT_ON_ONE_CORE = replace(LEAT, name="one core", cores=1)

WORKLOADS = [
    Workload(
        "channel-across",
        "an item through a channel between two cores",
        in_process("channel-across"),
        (Faster(LEAT, 2, (ASIO, TBB, GO, TOKIO)),),
        cores=2,
    ),
    Workload(
        "pipeline-across",
        "an item through the pipeline on two cores",
        in_process("pipeline-across"),
        (Faster(LEAT, 2, (ASIO, TBB, GO, TOKIO)),),
        checksum=pipeline_checksum(3, 4),
        cores=2,
    ),
    Workload(
        "pipeline-cpu",
        "the same with about 2 µs of work an item",
        in_process("pipeline-cpu"),
        (Faster(LEAT, 1.85, (LEAT_ON_ONE_CORE,)),),
        others=(TBB,),
        checksum=pipeline_checksum(6364136223846793005, 4 * 400),
        cores=2,
    ),
    Workload(
        "skynet",
        "a task in a 10-ary tree with a million leaves",
        in_process("skynet"),
        (Faster(LEAT, 2.7, (TBB,)),),
        others=(ASIO, GO, TOKIO),
        checksum=lambda _: sum_of_indices(1_000_000),
        count=1_111_111,
        cores=2,
    ),
    Workload(
        "fib-spawn",
        "a call in fib(30), with one half under spawn_anywhere",
        in_process("fib-spawn"),
        (Faster(LEAT, 3, (TBB,)),),
        checksum=lambda _: FIB_30,
        count=CALLS_IN_FIB_30,
        cores=2,
    ),
    Workload(
        "blocking",
        "a call on the thread pool, 64 in flight",
        in_process("blocking"),
        (Faster(LEAT, 4, (TOKIO,)),),
        others=(ASIO,),
        cores=2,
    ),
]
