from ...model import Workload
from .row import BOTH, MILLION, ONE, per_unit, row


def on_loops(name: str, title: str, size: int, count: int | None) -> list[Workload]:
    """Rows for one loop, for two, and for more loops than the two cores that they get."""
    return [
        row(f"{name}-1", f"{title}, one loop", size, count, ONE, cores=2),
        row(f"{name}-2", f"{title}, two loops", size, count, BOTH, cores=2),
        row(f"{name}-8", f"{title}, eight loops", size, count, BOTH, cores=2),
    ]


ROWS = [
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
    row("generator-short", "a generator, {} tasks", 100, 500_000),
    row("generator-chain", "an item a level, {} deep", 10, 50_000, run=per_unit("generator-chain")),
    row("task-local-spawn", "a task with its own value, {}", 30_000, None),
    row("retry", "a first attempt, {} tasks", 100, 500_000),
    row("scope-make", "an object, {} in a scope", 100_000, None),
    row("scope-join", "a scope with a join, {} tasks", 100, 200_000),
    row("cancellable", "a cancellation, {} tasks", 100, 200_000),
    row("broadcast-backlog", "an item, capacity {}", 100, 500_000),
    *on_loops("task-local", "a value, {} tasks", 100, 300_000),
    *on_loops("retry-overloaded", "a refusal, {} tasks", 100, 10_000),
    *on_loops("stop-token", "a blocking call, {} tasks", 100, 100_000),
    *on_loops("shared-mutex", "a turn, {} tasks", 100, 100_000),
    *on_loops("broadcast", "a delivery, {} subscribers", 100, 300_000),
    *on_loops("spawn_anywhere", "a task, {} at once", 1000, 500_000),
    *on_loops("spawn-tree", "a leaf, {}", 100_000, None),
    *on_loops("log-default", "a line to a file, {} tasks", 100, 20_000),
]
