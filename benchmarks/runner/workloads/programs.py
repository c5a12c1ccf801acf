"""Whole example programs, timed from outside."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ..entrants import LEAT_EPOLL, LEAT_URING
from ..model import Entrant, Faster, Sample, Trial, TrialError, Workload
from ..processes import CORES, TIMEOUT_SECONDS, pinned
from .files import LINES, cached, lines_file

COMMANDS = 2000


def timed(
    trial: Trial, args: Sequence[object], source: Path, checksum: Callable[[list[int]], int]
) -> Sample:
    """Runs the entrant on `source`. `checksum` is given the numbers that it prints."""
    with source.open("rb") as file:
        start = time.monotonic_ns()
        try:
            done = subprocess.run(
                pinned(CORES[: trial.cores], [trial.program, *args]),
                env={**os.environ, **trial.entrant.env},
                stdin=file,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError as error:
            raise TrialError(str(error)) from None
    elapsed = time.monotonic_ns() - start
    numbers = [int(word) for word in done.stdout.split()]
    return Sample(wall_ns=elapsed, cpu_ns=0, bytes=0, checksum=checksum(numbers))


def echo_each(*options: object) -> Callable[[Trial], Sample]:
    def run(trial: Trial) -> Sample:
        numbers = (b"%d\n" % number for number in range(COMMANDS))
        return timed(trial, [*options, "echo"], cached(trial.scratch / "numbers.txt", numbers), sum)

    return run


def count_words(trial: Trial) -> Sample:
    return timed(trial, [], lines_file(trial), lambda counts: counts[0])


def on_both_backends(program: str) -> tuple[Entrant, Entrant]:
    return replace(LEAT_URING, program=program), replace(LEAT_EPOLL, program=program)


XARGS = tuple(
    Entrant(f"xargs -P{width}", "xargs", "install findutils", run=echo_each("-n1", f"-P{width}"))
    for width in (2, 4, 16)
)
COUNT_ON_URING, COUNT_ON_EPOLL = on_both_backends("word_count")

WORKLOADS = [
    Workload(
        "commands",
        "one of 2,000 short processes, by the example parallel",
        echo_each(),
        tuple(Faster(leat, 0.95, XARGS) for leat in on_both_backends("parallel")),
        count=COMMANDS,
        cores=2,
    ),
    Workload(
        "word_count",
        "a line of a file through that example, io_uring against epoll",
        count_words,
        (Faster(COUNT_ON_URING, 0.95, (COUNT_ON_EPOLL,)),),
        checksum=lambda count: count,
        count=LINES,
        cores=2,
    ),
]
