"""Runs a workload's entrants in turn, round after round."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .model import Entrant, Sample, Trial, TrialError, Workload
from .results import Result, compare, latency_of

# Counts are multiples of this, so that they divide into any workload's batches and tasks.
COUNT_STEP = 8000

Samples = dict[str, list[Sample]]


@dataclass
class Bench:
    programs: Mapping[str, Path]
    scratch: Path
    rounds: int
    seconds: float
    failures: list[str] = field(default_factory=list)

    def measure(self, workload: Workload, entrants: list[Entrant]) -> Result:
        """An entrant that fails is reported, and left out of the result."""
        counts: dict[str, int] = {}
        samples: Samples = {entrant.name: [] for entrant in entrants}
        for entrant in entrants:
            with self.dropping_on_failure(workload, entrant, samples):
                count = entrant.count or workload.count or self.calibrate(workload, entrant)
                counts[entrant.name] = count
        for turn in range(min(self.rounds, workload.most_rounds or self.rounds)):
            print(".", end="", file=sys.stderr, flush=True)
            # Each round starts with another entrant, so that none always follows the same one.
            first = turn % len(entrants)
            for entrant in entrants[first:] + entrants[:first]:
                if entrant.name in samples:
                    with self.dropping_on_failure(workload, entrant, samples):
                        sample = self.run(workload, entrant, counts[entrant.name])
                        samples[entrant.name].append(sample)
        values = {
            name: [workload.cost(sample, counts[name]) for sample in taken]
            for name, taken in samples.items()
        }
        timed = samples if workload.table == "latency" else {}
        return Result(
            name=workload.name,
            title=workload.title,
            unit=workload.unit,
            table=workload.table,
            values=values,
            latencies={name: latency_of(taken, counts[name]) for name, taken in timed.items()},
            comparisons=[compare(t, values) for t in workload.targets if t.subject.name in values],
        )

    def calibrate(self, workload: Workload, entrant: Entrant) -> int:
        """Finds the count that takes this entrant about `seconds`, and warms it up."""
        count = COUNT_STEP
        while (seconds := self.run(workload, entrant, count)["wall_ns"] / 1e9) < self.seconds / 8:
            count *= 5
        return max(1, round(count * self.seconds / seconds / COUNT_STEP)) * COUNT_STEP

    def run(self, workload: Workload, entrant: Entrant, count: int) -> Sample:
        trial = Trial(entrant, count, entrant.cores or workload.cores, self.programs, self.scratch)
        sample = (entrant.run or workload.run)(trial)
        expected = workload.checksum(count) % 2**64
        if sample["checksum"] != expected:
            raise TrialError(f"the checksum is {sample['checksum']}, and should be {expected}")
        return sample

    @contextmanager
    def dropping_on_failure(
        self, workload: Workload, entrant: Entrant, samples: Samples
    ) -> Iterator[None]:
        try:
            yield
        except TrialError as error:
            self.failures.append(f"{entrant.name} failed {workload.name}: {error}")
            del samples[entrant.name]
