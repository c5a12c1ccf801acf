"""Reading files, which are in the page cache: these measure the runtime, not the disk."""

import json
from collections.abc import Iterable
from pathlib import Path

from ..entrants import GO, LEAT, LEAT_URING
from ..model import Entrant, Faster, Sample, Trial, Workload
from ..processes import output_of, sample_of

BLOCK_SIZE = 4096
BLOCKS = 32_768
LINES = 2_000_000
LONGEST_LINE = 99


def cached(path: Path, content: Iterable[bytes]) -> Path:
    """Writes the file unless it is there, and reads it into the page cache."""
    if not path.exists():
        unfinished = path.with_suffix(".part")
        with unfinished.open("wb") as file:
            file.writelines(content)
        unfinished.rename(path)
    path.read_bytes()
    return path


def blocks_file(trial: Trial) -> Path:
    """Each block is filled with its own number, so that a reader can check what it got."""
    blocks = (block.to_bytes(8, "little") * (BLOCK_SIZE // 8) for block in range(BLOCKS))
    return cached(trial.scratch / "blocks.bin", blocks)


def read_blocks(trial: Trial) -> Sample:
    return sample_of(trial, [trial.program, "file-read", trial.count, blocks_file(trial)])


def read_blocks_with_fio(trial: Trial) -> Sample:
    options = {
        "name": "read",
        "filename": str(blocks_file(trial)).replace(":", r"\:"),
        "ioengine": "io_uring",
        "rw": "randread",
        "bs": BLOCK_SIZE,
        "iodepth": 64,
        "iodepth_batch_submit": 64,
        "iodepth_batch_complete_max": 64,
        "io_size": trial.count * BLOCK_SIZE,
        "invalidate": 0,
        "norandommap": 1,
        "gtod_reduce": 1,
        "output-format": "json",
    }
    command = [trial.program, *(f"--{key}={value}" for key, value in options.items())]
    read = json.loads(output_of(trial, command))["jobs"][0]["read"]
    return Sample(wall_ns=read["runtime"] * 1_000_000, cpu_ns=0, bytes=0, checksum=read["io_bytes"])


def line_length(line: int) -> int:
    # 37 and the number of lengths have no common factor, so each length is equally common.
    return line * 37 % (LONGEST_LINE + 1)


def lines_file(trial: Trial) -> Path:
    lines = (b"x" * line_length(line) + b"\n" for line in range(LINES))
    return cached(trial.scratch / "lines.txt", lines)


def read_lines(trial: Trial) -> Sample:
    return sample_of(trial, [trial.program, "lines", trial.count, lines_file(trial)])


FIO = Entrant("fio", "fio", "install Debian's fio", needs_uring=True, run=read_blocks_with_fio)

WORKLOADS = [
    Workload(
        "file-read",
        "a random read of 4 KiB, 64 in flight",
        read_blocks,
        (Faster(LEAT_URING, 0.9, (FIO,)),),
        checksum=lambda count: count * BLOCK_SIZE,
        count=256_000,
    ),
    Workload(
        "lines",
        "a line from a file through a stage",
        read_lines,
        (Faster(LEAT, 2, (GO,)),),
        checksum=lambda count: count * LONGEST_LINE // 2,
        count=LINES,
    ),
]
