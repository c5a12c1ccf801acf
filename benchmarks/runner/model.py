"""What a benchmark is made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NotRequired, TypedDict


class Sample(TypedDict):
    """What one run of a program prints."""

    wall_ns: int
    cpu_ns: int
    bytes: int
    checksum: int
    p50_ns: NotRequired[int]
    p99_ns: NotRequired[int]
    p999_ns: NotRequired[int]


Table = Literal["peers", "wide", "latency"]


class TrialError(Exception):
    """A program failed, hung or gave a wrong answer."""


@dataclass(frozen=True)
class Entrant:
    """leat or a peer, in one configuration."""

    name: str
    program: str  # A meson target, or else a program in PATH.
    source: str = ""  # Where to get it, if it is missing.
    env: Mapping[str, str] = field(default_factory=dict)
    needs_uring: bool = False
    cores: int | None = None  # In place of the workload's.
    run: Callable[[Trial], Sample] | None = None  # In place of the workload's.
    count: int | None = None  # In place of the workload's.
    size: int = 0  # For a workload that compares leat with itself at two sizes.

    @property
    def is_leat(self) -> bool:
        return self.name.startswith("leat")


@dataclass(frozen=True)
class Trial:
    """One run of one entrant."""

    entrant: Entrant
    count: int
    cores: int
    programs: Mapping[str, Path]
    scratch: Path  # For input files, which are kept from run to run.

    @property
    def program(self) -> Path:
        return self.programs[self.entrant.program]


@dataclass(frozen=True)
class Faster:
    """The target that `subject` be `times` as fast as the best of `peers`."""

    subject: Entrant
    times: float
    peers: tuple[Entrant, ...]


@dataclass(frozen=True)
class AtMost:
    """The target that `subject` cost no more than `limit`, in the workload's unit."""

    subject: Entrant
    limit: float
    peers: tuple[Entrant, ...] = ()


def sum_of_indices(count: int) -> int:
    return count * (count - 1) // 2


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    run: Callable[[Trial], Sample]
    targets: tuple[Faster | AtMost, ...]
    others: tuple[Entrant, ...] = ()  # Measured and shown, though no target names them.
    metric: Literal["wall_ns", "cpu_ns", "bytes", "p99_ns"] = "wall_ns"
    checksum: Callable[[int], int] = sum_of_indices  # Of the count, modulo 2**64.
    count: int | None = None  # None lets each entrant do as many as fill the time of a run.
    cores: int = 1
    client: str | None = None  # The program that loads a server, from a core of its own.
    table: Table = "peers"
    most_rounds: int | None = None  # For one that is slow and steady.

    @property
    def entrants(self) -> list[Entrant]:
        named = [each for target in self.targets for each in (target.subject, *target.peers)]
        return list({each.name: each for each in (*named, *self.others)}.values())

    def cost(self, sample: Sample, count: int) -> float:
        """Of one operation."""
        return sample[self.metric] / (1 if self.metric == "p99_ns" else count)

    @property
    def unit(self) -> str:
        return "B" if self.metric == "bytes" else "ns"
