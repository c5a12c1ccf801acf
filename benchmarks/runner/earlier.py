"""Measuring leat beside one of its earlier commits, to see what a change has slowed."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from .measure import Bench
from .model import Entrant, Faster, Sample, TrialError, Workload

# Code layout alone moves a row by this much.
LEAST_RATIO = 0.95
EARLIER = "earlier "


class Checkout:
    """A copy of a commit under build/, which builds its benchmarks as it did then."""

    def __init__(self, revision: str) -> None:
        found = subprocess.run(
            ["git", "rev-parse", "--quiet", "--verify", "--short", f"{revision}^{{commit}}"],
            capture_output=True,
            text=True,
        )
        if found.returncode != 0:
            raise SystemExit(f"There is no commit '{revision}'.")
        self._root = Path("build/earlier", found.stdout.strip())
        tools = self._root / "build/tools"
        if not tools.is_symlink():
            tools.parent.mkdir(parents=True, exist_ok=True)
            archive = subprocess.check_output(["git", "archive", self._root.name])
            subprocess.run(["tar", "-x", "-C", self._root], input=archive, check=True)
            tools.symlink_to(Path("build/tools").resolve())

    def workloads(self) -> set[str]:
        try:
            listing = subprocess.check_output([self._root / "dev", "bench", "--list"], text=True)
        except (OSError, subprocess.CalledProcessError):
            raise SystemExit(f"Commit {self._root.name} has no ./dev bench.") from None
        return {line.split()[0] for line in listing.splitlines() if line.startswith(" ")}

    def build(self, with_gcc: bool) -> Path:
        """Gives the build folder."""
        command = ["bench", *(["gcc"] if with_gcc else []), "--no-peers", "--build-only"]
        if subprocess.run([self._root / "dev", *command]).returncode != 0:
            raise SystemExit(f"The benchmarks in {self._root} did not build.")
        return self._root / "build" / ("bench-gcc-alone" if with_gcc else "bench-alone")


def against_itself(workload: Workload) -> Workload:
    """The workload with each of leat's entrants as its own peer, in place of the others."""
    targets = tuple(
        Faster(each, LEAST_RATIO, (replace(each, name=EARLIER + each.name),))
        for each in workload.entrants
        if each.is_leat
    )
    return replace(workload, targets=targets, others=(), table="peers")


@dataclass(kw_only=True)
class TwoBuilds(Bench):
    earlier: Bench

    def run(self, workload: Workload, entrant: Entrant, count: int) -> Sample:
        if entrant.name.startswith(EARLIER):
            if entrant.program not in self.earlier.programs:
                raise TrialError(f"that commit has no {entrant.program}")
            original = replace(entrant, name=entrant.name.removeprefix(EARLIER))
            return self.earlier.run(workload, original, count)
        return super().run(workload, entrant, count)
