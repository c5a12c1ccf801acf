"""Each public operation at one size and at ten times that size. The programs are in ../wide."""

from collections.abc import Callable
from dataclasses import replace

from ..entrants import LEAT, LEAT_EPOLL, LEAT_URING
from ..model import Entrant, Faster, Sample, Trial, Workload
from ..processes import sample_of
from . import latency

# A cost that rises by more than this is a miss. Leaving a cache explains less.
MOST_GROWTH = 1.5
KIB = 1024
ONE = (replace(LEAT, program="bench_wide"),)
BOTH = tuple(replace(each, program="bench_wide") for each in (LEAT_URING, LEAT_EPOLL))


def row(
    name: str,
    title: str,
    sizes: int | tuple[int, int],
    count: int | None,
    leats: tuple[Entrant, ...] = ONE,
    cores: int = 1,
    run: Callable[[Trial], Sample] | None = None,
) -> Workload:
    """`title` has a place for the sizes. Without a `count`, the size is the count."""
    small, large = sizes if isinstance(sizes, tuple) else (sizes, 10 * sizes)

    def at(leat: Entrant, size: int) -> Entrant:
        return replace(leat, name=f"{leat.name} at {size}", size=size, count=count or size)

    return Workload(
        name,
        title.format(f"{short(small)} → {short(large)}"),
        run or sized(name),
        tuple(Faster(at(leat, large), 1 / MOST_GROWTH, (at(leat, small),)) for leat in leats),
        cores=cores,
        table="wide",
    )


def short(size: int) -> str:
    for unit, suffix in ((2**20, "Mi"), (10**6, "M"), (KIB, "Ki"), (1000, "k")):
        if size % unit == 0:
            return f"{size // unit}{suffix}"
    return str(size)


def sized(name: str) -> Callable[[Trial], Sample]:
    return lambda trial: sample_of(
        trial, [trial.program, name, trial.count, trial.entrant.size, trial.scratch]
    )


def per_unit(name: str) -> Callable[[Trial], Sample]:
    """For an operation that has more to do at a larger size."""

    def run(trial: Trial) -> Sample:
        sample = sized(name)(trial)
        sample["wall_ns"] //= trial.entrant.size
        return sample

    return run


def static_files(name: str, size: int, count: int) -> Workload:
    def run(trial: Trial) -> Sample:
        sample = latency.static_files(trial.entrant.size).load(trial, rate=0)
        sample["cpu_ns"] //= max(trial.entrant.size // KIB, 1)
        return sample

    title = "a request, {} B" if size < KIB else "a KiB, files of {} B"
    workload = row(name, title, size, count, latency.FILE_SERVERS, run=run)
    return replace(workload, metric="cpu_ns", checksum=lambda count: count, client=latency.CLIENT)


MILLION = 1_000_000

RUNTIME = [
    row("scope", "a task, {} in a scope", 100_000, None),
    row("timers-cancelled", "a sleep, {} at once, 90% cancelled", 100_000, None),
    row("nested-calls", "a call, {} deep", 100_000, None),
    row("when_all-range", "an element, {}", 100_000, None),
    row("when_all", "two yields, {} tasks", 100, 200_000),
    row("when_any", "a yield and a sleep, {} tasks", 100, 200_000),
    row("finally", "two yields, {} tasks", 100, 200_000),
    row("shield", "a yield, {} tasks", 100, 200_000),
    row("exception", "a throw, {} tasks", 100, 10_000),
    row("promise", "a result, {} tasks", 100, 200_000),
    row("mutex", "a turn, {} tasks", 100, MILLION),
    row("semaphore", "a turn, {} tasks", 100, MILLION),
    row("condition", "a turn, {} tasks", 100, 300_000),
    row("event", "a wake-up, {} tasks", 100, MILLION),
    row("pool", "a lease, {} tasks", 100, 300_000),
    row("rate-limiter", "a token, {} tasks", 100, 500_000),
    row("ticker", "a tick, {} tasks", 100, 300_000),
    row("deadline", "a reset and a timeout, {} tasks", 100, 200_000),
    row("log", "a byte to a sink, lines of {} B", 20, 100_000, run=per_unit("log")),
    row("channel-200B", "an item, capacity {}", 100, MILLION),
    row("channel-move-only", "an item, capacity {}", 100, MILLION),
    row("try_send", "an item, capacity {}", 100, MILLION),
    row("dump_tasks", "a task, {} parked", 10_000, None),
    row("simulate", "a sleep, {} tasks", 100, 300_000),
    row("blocking_send", "an item, capacity {}", 100, 300_000, cores=2),
    row("on_loop", "a visit, {} tasks", 100, 100_000, BOTH, cores=2),
    row("on_each_loop", "a visit to two, {} tasks", 100, 50_000, BOTH, cores=2),
    row("blocking-crowd", "a call, {} tasks", 100, 100_000, BOTH, cores=2),
    row("submit", "a future, {} at once", 100, 50_000, BOTH, cores=2),
]

STAGES = [
    row("stage-200B", "an item, capacity {}", 1000, MILLION),
    row("stage-move-only", "an item, capacity {}", 1000, 500_000),
    row("stage-yields", "an item, capacity {}", 1000, 300_000),
    row("stage-waits", "an item, capacity {}", 1000, 200_000),
    row("stage-workers-few", "an item, {} workers", 1, 200_000, run=sized("stage-workers")),
    row("stage-workers", "an item, {} workers", (51, 512), 200_000),
    row("stage-ordered", "an item, {} workers", (51, 512), 200_000),
    row("stage-keyed", "an item, {} keys", 10, 300_000),
    row("stage-keyed-many", "an item, {} keys", 1000, 300_000, run=sized("stage-keyed")),
    row("stage-keyed-waits", "an item, {} keys", 100, 100_000),
    row("stage-batched", "an item, batches of {}", 50, 2 * MILLION),
    row("stage-shedding", "an item, capacity {}", 1000, 300_000),
    row("stage-keyed-shedding", "an item with a key of its own, capacity {}", 10_000, 300_000),
    row("stage-among-idle", "a batched call, {} idle stages", 1000, 100_000),
    row("stage-call", "a call, {} tasks", 100, 200_000),
    row("stage-call-waits", "a call, {} tasks", 100, 100_000),
    row("stage-try_inject", "an item, capacity {}", 1000, MILLION),
    row("stage-on_error", "a failed item, capacity {}", 1000, 10_000),
    row("stage-per_worker", "an item, {} workers", (51, 512), 200_000),
    row("stage-classic", "an item, capacity {}", 1000, 200_000),
    row("stage-share_ceiling", "an item, two stages of capacity {}", 1000, 100_000),
    row("stage-report", "a stage as text and metrics, {}", 5, 100, run=per_unit("stage-report")),
    row("stage-run", "a new stage and supervisor, {} at once", 10, 5000),
    row("stage-chain", "an item in a stage, {} stages", 5, MILLION, run=per_unit("stage-chain")),
    row("stage-feeds-itself", "an item, capacity {}", 100, 200_000),
    row("stage-cycle", "an item, two stages of capacity {}", 100, 200_000),
    row("stage-blocking_inject", "an item, capacity {}", 1000, 300_000, cores=2),
    row("stage-all_loops", "an item, capacity {}", 1000, MILLION, cores=2),
    row("stage-threads", "an item, {} workers", 1, 100_000, cores=2),
    row(
        "stage-threads-many",
        "an item, {} workers",
        (51, 512),
        100_000,
        cores=2,
        run=sized("stage-threads"),
    ),
    row("stage-call-threads", "a call, {} tasks", 100, 50_000, cores=2),
]

IO = [
    row("tcp", "a message, {} B", 1, 5000, BOTH),
    row("tcp-medium", "a KiB, messages of {} B", 10 * KIB, 100_000, BOTH, run=sized("tcp")),
    row(
        "tcp-large",
        "a KiB, messages of {} B",
        (1638 * KIB, 16 * KIB * KIB),
        131_072,
        BOTH,
        run=sized("tcp"),
    ),
    row("unix", "a message, {} B", 100, 10_000, BOTH),
    row("pipe", "a message, {} B", 100, 10_000, BOTH),
    row("udp", "a datagram, {} B", 100, 10_000, BOTH),
    row("stream_pair", "a message, {} B", 100, 100_000),
    row("connections", "a short one, {} at once", 10, 1000, BOTH),
    row("frames", "one through Writer and Reader, {} tasks", 100, 500_000, BOTH),
    row("long-lines", "a KiB of them, lines of {} B", 400 * KIB, 40_000, BOTH),
    row("file", "a KiB written and read, {} B at once", 4 * KIB, 10_000, BOTH, cores=2),
    row("send_file", "a KiB, {} B at once", 100 * KIB, 100_000, BOTH, cores=2),
    row("signals", "a delivery, {} listeners", 1, 10_000, BOTH),
    row("file-open", "an open, {} tasks", 10, 10_000, BOTH, cores=2),
    row("file-save", "a save and a remove, {} tasks", 2, 100, BOTH, cores=2),
    row("file-rename", "a new file, renamed and removed, {} tasks", 10, 2000, BOTH, cores=2),
    row("any-stream", "a message, {} B", 100, 10_000, BOTH),
    row("lines-generator", "a line of a file, {} of them", 100_000, None, BOTH, cores=2),
    row("command", "a short process, {} tasks", 10, 300, BOTH, cores=2),
    row("command-filter", "a KiB through cat, {} B at once", 2048 * KIB, 40_960, BOTH, cores=2),
    row("command-cancel", "a script that is cancelled, {} at once", 30, None, BOTH, cores=2),
    row("resolve", "a name in the hosts file, {} tasks", 10, 1000, BOTH, cores=2),
    row("fd-watch", "a new descriptor, {} tasks", 10, 5000, BOTH),
    static_files("static-files", 100, 3000),
    static_files("static-files-large", 100 * KIB, 300),
]
