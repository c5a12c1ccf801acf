"""One connection to a PostgreSQL server on another core, beside pgbench and psql."""

import atexit
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ..entrants import LEAT_EPOLL, LEAT_URING
from ..model import Entrant, Faster, Sample, Trial, TrialError, Workload, sum_of_indices
from ..processes import CORES, client_sample, output_of, pinned

PROGRAM = "bench_postgres"
SUBJECTS = [
    replace(leat, program=PROGRAM, source="install Debian's libpq-dev")
    for leat in (LEAT_URING, LEAT_EPOLL)
]
# Debian's pgbench in PATH is a wrapper that cannot find a server which was only unpacked.
PGBENCH = Entrant("pgbench", "postgres", "install Debian's postgresql")
PSQL = Entrant("psql", "psql", "install Debian's postgresql-client")

# benchmarks/postgres/client.cpp has the same numbers.
TABLE_SIZE = 8000
PIPELINE_SIZE = 100

SELECT = f"\\set id (:id + 1) % {TABLE_SIZE}\nselect n from numbers where id = :id;\n"
PIPELINE = f"\\startpipeline\n{SELECT * PIPELINE_SIZE}\\endpipeline\n"


@cache
def database() -> str:
    """Starts a server that lasts until the runner ends, and gives its connection string."""
    if not shutil.which("psql"):
        raise TrialError(PSQL.source)
    script = Path(__file__).parents[3] / "scripts/with_postgres.sh"
    command = pinned(CORES[:1], [script, "sh", "-c", 'echo "$LEAT_POSTGRES" && cat'])
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.communicate)
    assert process.stdout
    if not (folder := process.stdout.readline().strip()):
        raise TrialError("PostgreSQL did not start")
    return f"host={folder} port=5432 user=postgres dbname=postgres"


def psql(trial: Trial, *commands: str) -> str:
    options = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", *(f"--command={c}" for c in commands)]
    return output_of(trial, ["env", "LC_ALL=C", "psql", *options, database()], [CORES[1]])


def figure(pattern: str, output: str) -> float:
    if not (found := re.search(pattern, output)):
        raise TrialError(f"no '{pattern}' in: {output}")
    return float(found[1])


def lines(count: int) -> str:
    return f"select generate_series(0, {count - 1}), 'a line of some 30 characters'"


def make_tables(trial: Trial, line_count: int) -> None:
    """They are not logged, so that the disk hides no difference between the clients."""
    psql(
        trial,
        "drop table if exists numbers, lines",
        "create unlogged table numbers (id bigint primary key, n bigint)",
        "create unlogged table lines (n bigint, line text) with (autovacuum_enabled = off)",
        f"insert into numbers select n, n from generate_series(0, {TABLE_SIZE - 1}) n",
        f"insert into lines {lines(line_count)}",
        "vacuum analyze numbers, lines",
    )


def sum_of_selected(count: int) -> int:
    return count // TABLE_SIZE * sum_of_indices(TABLE_SIZE)


def by_pgbench(script: str, selects: int, trial: Trial) -> Sample:
    """It times itself. It looks at no row, so the checksum comes from its count of scripts."""
    file = trial.scratch / "pgbench.sql"
    file.write_text(script)
    options = ["--no-vacuum", "--protocol=prepared", "--define=id=-1", f"--file={file}"]
    command = [trial.program.resolve().with_name("pgbench"), *options]
    output = output_of(trial, [*command, "-t", trial.count // selects, database()], [CORES[1]])
    done = int(figure(r"actually processed: (\d+)", output))
    wall_ns = round(done / figure(r"tps = ([\d.]+)", output) * 1e9)
    return Sample(wall_ns=wall_ns, cpu_ns=0, bytes=0, checksum=sum_of_selected(done * selects))


def timed_copy(trial: Trial, copy: str) -> Sample:
    output = psql(trial, r"\timing on", copy)
    wall_ns = round(figure(r"Time: ([\d.]+) ms", output) * 1e6)
    return Sample(wall_ns=wall_ns, cpu_ns=0, bytes=0, checksum=int(figure(r"COPY (\d+)", output)))


def copy_in_by_psql(trial: Trial) -> Sample:
    file = trial.scratch / "lines.tsv"
    psql(trial, rf"\copy ({lines(trial.count)}) to '{file}'")
    return timed_copy(trial, rf"\copy lines from '{file}'")


def copy_out_by_psql(trial: Trial) -> Sample:
    return timed_copy(trial, r"\copy lines to '/dev/null'")


def workload(
    name: str,
    title: str,
    peer: Entrant,
    by_peer: Callable[[Trial], Sample],
    reads_lines: bool = False,
) -> Workload:
    def run(trial: Trial) -> Sample:
        make_tables(trial, trial.count if reads_lines else 0)
        if trial.entrant is peer:
            return by_peer(trial)
        return client_sample(trial, [trial.program, name, trial.count, database()])

    targets = tuple(Faster(subject, 0.9, (peer,)) for subject in SUBJECTS)
    checksum = sum_of_selected if peer is PGBENCH else lambda count: count
    return Workload(name, title, run, targets, checksum=checksum, client=PROGRAM)


WORKLOADS = [
    workload(
        "postgres-select", "a prepared select of one row", PGBENCH, partial(by_pgbench, SELECT, 1)
    ),
    workload(
        "postgres-pipeline",
        f"the same, in pipelines of {PIPELINE_SIZE}",
        PGBENCH,
        partial(by_pgbench, PIPELINE, PIPELINE_SIZE),
    ),
    workload("postgres-copy-in", "a row of COPY FROM STDIN", PSQL, copy_in_by_psql),
    workload(
        "postgres-copy-out", "a row of COPY TO STDOUT", PSQL, copy_out_by_psql, reads_lines=True
    ),
]
