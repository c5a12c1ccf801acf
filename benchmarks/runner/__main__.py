import argparse
import json
import resource
import sys
from dataclasses import replace
from pathlib import Path

from .build import build, uring_works
from .earlier import Checkout, TwoBuilds, against_itself
from .measure import Bench
from .model import Entrant, Workload
from .processes import CORES
from .results import Run
from .setting import describe
from .table import terminal_tables
from .workloads import GROUPS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev bench [gcc]",
        description="Measures leat beside its peers, which the first run installs.",
        epilog="With gcc, conda-forge's GCC builds the programs. docs/performance.md has the "
        "method, and describes './dev bench tuning' and './dev bench publish'.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="workloads or groups (default: all)")
    add("--list", action="store_true", help="list the workloads, and stop")
    add("--rounds", type=int, default=5, help="runs of each entrant (default: 5)")
    add("--seconds", type=float, default=0.15, help="length of a run (default: 0.15)")
    add("--no-peers", action="store_true", help="measure only leat, and install no peer")
    add("--against", metavar="COMMIT", help="measure leat beside that commit, and no peer")
    add("--build-only", action="store_true", help="build the programs, and stop")
    add(
        "--json",
        type=Path,
        help="where to write (default: results.json in the build folder, after a full run)",
    )
    add("--build-dir", type=Path, default=Path("build/bench"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 0 < arguments.seconds <= 10:
        parser.error("--rounds must be 1 or more, and --seconds above 0 and at most 10")
    return arguments


def select(names: list[str]) -> list[Workload]:
    everything = {workload.name: workload for group in GROUPS.values() for workload in group}
    if len(everything) < sum(len(group) for group in GROUPS.values()):
        sys.exit("Two workloads have the same name, so one of them would never run.")
    choices = GROUPS | {name: [workload] for name, workload in everything.items()}
    for name in names:
        if name not in choices:
            sys.exit(f"There is no workload '{name}'. Choose from: {', '.join(choices)}")
    return list({w.name: w for name in names or GROUPS for w in choices[name]}.values())


def obstacle(workload: Workload, entrant: Entrant, programs: dict[str, Path]) -> str | None:
    if workload.cores + bool(workload.client) > len(CORES):
        return f"{workload.name}, which needs more cores"
    if workload.client and workload.client not in programs:
        return f"{workload.name}, which needs {workload.client}"
    if entrant.program not in programs:
        return f"{entrant.name}: {entrant.source}"
    if entrant.needs_uring and not uring_works():
        return f"{entrant.name}: io_uring is blocked or missing here"
    return None


def main() -> int:
    arguments = parse_arguments()
    workloads = select(arguments.names)
    if arguments.list:
        for name, group in GROUPS.items():
            if lines := [f"  {each.name:24}{each.title}" for each in group if each in workloads]:
                print(name, *lines, sep="\n")
        return 0

    checkout = Checkout(arguments.against) if arguments.against else None
    if checkout:
        in_both = checkout.workloads()
        workloads = [against_itself(each) for each in workloads if each.name in in_both]
        if not workloads:
            sys.exit(f"{arguments.against} has none of those workloads.")

    has_peers = checkout or not arguments.no_peers

    def entrants(workload: Workload) -> list[Entrant]:
        return [each for each in workload.entrants if each.is_leat or has_peers]

    wanted = {entrant.program for workload in workloads for entrant in entrants(workload)}
    programs = build(arguments.build_dir, wanted | {w.client for w in workloads if w.client})
    bench = Bench(programs, arguments.build_dir, arguments.rounds, arguments.seconds)
    if checkout:
        folder = checkout.build(with_gcc="gcc" in arguments.build_dir.name)
        # Both builds are loaded by the same clients.
        clients = {name: path for name, path in programs.items() if name not in wanted}
        earlier = replace(bench, programs=clients | build(folder, wanted), scratch=folder)
        bench = TwoBuilds(**vars(bench), earlier=earlier)
    if arguments.build_only:
        return 0

    # Thousands of connections need more descriptors than the usual soft limit allows.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    run = Run(setting=describe(arguments.build_dir), results=[])
    skipped = set()
    for index, workload in enumerate(workloads, 1):
        print(f"[{index}/{len(workloads)}] {workload.name} ", end="", file=sys.stderr, flush=True)
        obstacles = [(each, obstacle(workload, each, programs)) for each in entrants(workload)]
        skipped |= {why for _, why in obstacles if why}
        if able := [entrant for entrant, why in obstacles if not why]:
            run["results"].append(bench.measure(workload, able))
        print(file=sys.stderr)

    print(
        f"\n{terminal_tables(run)}",
        *(f"Skipped {why}." for why in sorted(skipped)),
        *bench.failures,
        sep="\n",
    )
    full = not (arguments.names or arguments.no_peers or checkout)
    if path := arguments.json or (full and arguments.build_dir / "results.json"):
        path.write_text(json.dumps(run, indent=1) + "\n")
        print(f"Wrote {path}")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
