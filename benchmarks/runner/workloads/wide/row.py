"""How a row compares leat with itself at two sizes."""

from collections.abc import Callable
from dataclasses import replace

from ...entrants import LEAT, LEAT_EPOLL, LEAT_URING
from ...model import Entrant, Faster, Sample, Trial, Workload
from ...processes import sample_of

# A cost that rises by more than this is a miss. Leaving a cache explains less.
MOST_GROWTH = 1.5
KIB = 1024
MILLION = 1_000_000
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
