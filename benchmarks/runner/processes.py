"""Starting programs on chosen cores."""

import json
import os
import re
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import cast

from .model import Sample, Trial, TrialError

TIMEOUT_SECONDS = 30


def distinct_cores() -> list[int]:
    """The CPUs that this process may use, with second hardware threads of a core put last."""

    def is_sibling(cpu: int) -> bool:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.exists() and siblings.read_text().replace("-", ",").split(",")[
            0
        ].strip() != str(cpu)

    # From the top, since the first CPU tends to take the most interrupts.
    return sorted(sorted(os.sched_getaffinity(0), reverse=True), key=is_sibling)


CORES = distinct_cores()


def pinned(cores: Sequence[int], command: Sequence[object]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


def output_of(trial: Trial, command: Sequence[object], cores: Sequence[int] = ()) -> str:
    """Runs a command to its end, on the trial's cores unless given others."""
    try:
        done = subprocess.run(
            pinned(cores or CORES[: trial.cores], command),
            env={**os.environ, **trial.entrant.env},
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise TrialError(str(error)) from None
    if done.returncode != 0:
        raise TrialError(f"{command[0]} ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def sample_of(trial: Trial, command: Sequence[object], cores: Sequence[int] = ()) -> Sample:
    return cast(Sample, json.loads(output_of(trial, command, cores)))


def in_process(name: str, *args: object) -> Callable[[Trial], Sample]:
    """The usual way to run a workload: the entrant's program does it, and measures itself."""
    return lambda trial: sample_of(trial, [trial.program, name, trial.count, *args])


def server(trial: Trial, name: str, *args: object) -> AbstractContextManager[tuple[int, int]]:
    """Starts the entrant's server, and gives its process id and port."""
    return listening(trial, [trial.program, name, 0, *args])


@contextmanager
def listening(trial: Trial, command: Sequence[object]) -> Iterator[tuple[int, int]]:
    """The same for any program whose first line is its port, or has its address."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            pinned(CORES[: trial.cores], command),
            env={**os.environ, **trial.entrant.env},
            stdout=subprocess.PIPE,
            stderr=log,
        )
        with process:
            try:
                assert process.stdout
                ready, _, _ = select.select([process.stdout], [], [], TIMEOUT_SECONDS)
                port = re.search(rb"(?:^|:)(\d+)\s", process.stdout.readline() if ready else b"")
                if not port:
                    raise TrialError("the server did not start")
                yield process.pid, int(port[1])
            except TrialError as error:
                log.seek(0)
                raise TrialError(f"{error} {log.readline().strip()}") from None
            finally:
                process.kill()


def client_sample(trial: Trial, command: Sequence[object]) -> Sample:
    """Runs a server's client on the next core after the server's."""
    return sample_of(trial, command, [CORES[trial.cores]])
