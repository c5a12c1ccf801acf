"""A run's results, as they are kept in JSON, and how samples are judged against a target."""

from statistics import median
from typing import TypedDict

from .model import AtMost, Faster, Sample, Table

Values = dict[str, list[float]]  # For each entrant, the cost of an operation in each round.


class Setting(TypedDict):
    compiler: str
    cpu: str
    cores: int
    linux: str
    versions: dict[str, str]


class Ratio(TypedDict):
    """The peer's cost over the subject's, round by round. Above 1, leat is ahead."""

    median: float
    low: float
    high: float


class Comparison(TypedDict):
    subject: str
    peer: str | None
    ratio: Ratio | None
    target_ratio: float | None
    limit: float | None
    met: bool | None  # None when no peer ran.


class Latency(TypedDict):
    """Each is the median of the rounds."""

    rate: float
    cpu_share: float
    percentiles_ns: list[float]  # p50, p99 and p99.9


class Result(TypedDict):
    name: str
    title: str
    unit: str
    table: Table
    values: Values
    latencies: dict[str, Latency]  # By entrant, where the client times each request.
    comparisons: list[Comparison]


class Run(TypedDict):
    setting: Setting
    results: list[Result]


def latency_of(samples: list[Sample], count: int) -> Latency:
    rounds = [(each["p50_ns"], each["p99_ns"], each["p999_ns"]) for each in samples]
    return Latency(
        rate=median(count * 1e9 / each["wall_ns"] for each in samples),
        cpu_share=median(each["cpu_ns"] / each["wall_ns"] for each in samples),
        percentiles_ns=[median(column) for column in zip(*rounds, strict=True)],
    )


def ratio_of(theirs: float, ours: float) -> float:
    """A server that is idle may cost nothing at all."""
    next_to_nothing = 1e-9
    return (theirs or next_to_nothing) / (ours or next_to_nothing)


def compare(target: Faster | AtMost, values: Values) -> Comparison:
    own = values[target.subject.name]
    peers = [peer.name for peer in target.peers if peer.name in values]
    peer = min(peers, key=lambda name: median(values[name]), default=None)
    result = Comparison(
        subject=target.subject.name, peer=peer, ratio=None, target_ratio=None, limit=None, met=None
    )
    if isinstance(target, AtMost):
        result["limit"] = target.limit
        result["met"] = median(own) <= target.limit
        return result
    result["target_ratio"] = target.times
    if peer:
        # Runs of one round are close in time, so a slow spell of the machine touches both.
        ratios = list(map(ratio_of, values[peer], own))
        result["ratio"] = Ratio(median=median(ratios), low=min(ratios), high=max(ratios))
        result["met"] = median(ratios) >= target.times
    return result
