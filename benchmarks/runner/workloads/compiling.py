"""The time that the staged echo server takes to compile, on leat and on Asio."""

import os
import time
from dataclasses import replace

from ..build import introspect
from ..entrants import LEAT
from ..model import Faster, Sample, Trial, Workload
from ..processes import output_of
from .latency import ASIO_ECHO

# A compiler cache would answer from its store.
LEAT_SOURCE, ASIO_SOURCE = (
    replace(each, env={"CCACHE_DISABLE": "1"})
    for each in (replace(LEAT, program="staged_echo_leat"), ASIO_ECHO)
)


def compiling(level: str) -> Workload:
    def run(trial: Trial) -> Sample:
        targets = {each["name"]: each for each in introspect(trial.scratch, "targets")}
        unit = targets[trial.entrant.program]["target_sources"][0]
        command = [*unit["compiler"], *unit["parameters"], f"-{level}", "-c", *unit["sources"]]
        start = time.monotonic_ns()
        output_of(trial, [*command, "-o", os.devnull])
        return Sample(wall_ns=time.monotonic_ns() - start, cpu_ns=0, bytes=0, checksum=0)

    return Workload(
        f"compile-{level}",
        f"compiling a small staged server at -{level}",
        run,
        (Faster(LEAT_SOURCE, 2, (ASIO_SOURCE,)),),
        count=1,
        most_rounds=3,
    )


WORKLOADS = [compiling("O0"), compiling("O2")]
