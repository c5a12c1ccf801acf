from dataclasses import replace

from ...model import Sample, Trial, Workload
from .. import latency
from .row import BOTH, KIB, row, sized


def static_files(name: str, size: int, count: int) -> Workload:
    def run(trial: Trial) -> Sample:
        sample = latency.static_files(trial.entrant.size).load(trial, rate=0)
        sample["cpu_ns"] //= max(trial.entrant.size // KIB, 1)
        return sample

    title = "a request, {} B" if size < KIB else "a KiB, files of {} B"
    workload = row(name, title, size, count, latency.FILE_SERVERS, run=run)
    return replace(workload, metric="cpu_ns", checksum=lambda count: count, client=latency.CLIENT)


ROWS = [
    row("tcp", "a message, {} B", 1, 5000, BOTH),
    row("tcp-medium", "a KiB, messages of {} B", 10 * KIB, 100_000, BOTH, run=sized("tcp")),
    row(
        "tcp-large",
        "a KiB, messages of {} B",
        (1638 * KIB, 16 * KIB * KIB),
        131_072,
        BOTH,
        run=sized("tcp"),
    ),
    row("unix", "a message, {} B", 100, 10_000, BOTH),
    row("pipe", "a message, {} B", 100, 10_000, BOTH),
    row("udp", "a datagram, {} B", 100, 10_000, BOTH),
    row("udp-reply", "a request and its reply, {} B", 100, 5000, BOTH),
    row("stream_pair", "a message, {} B", 100, 100_000),
    row("connections", "a short one, {} at once", 10, 1000, BOTH),
    row("close-clean", "a connection that its handler ends, {} at once", 30, 1000, BOTH),
    row("close-writer", "the same by a Writer that is not flushed, {} at once", 30, 1000, BOTH),
    row("close-reset", "the same by a cancellation, {} at once", 30, 1000, BOTH),
    row("frames", "one through Writer and Reader, {} tasks", 100, 500_000, BOTH),
    row("long-lines", "a KiB of them, lines of {} B", 400 * KIB, 40_000, BOTH),
    row("file", "a KiB written and read, {} B at once", 4 * KIB, 10_000, BOTH, cores=2),
    row("send_file", "a KiB, {} B at once", 100 * KIB, 100_000, BOTH, cores=2),
    row("signals", "a delivery, {} listeners", 1, 10_000, BOTH),
    row("file-open", "an open, {} tasks", 10, 10_000, BOTH, cores=2),
    row("file-save", "a save and a remove, {} tasks", 2, 100, BOTH, cores=2),
    row("file-save-large", "a KiB saved, files of {} B", 300 * KIB, 15_000, BOTH, cores=2),
    row("file-seek", "a seek and a line, in a file of {} lines", 30_000, 10_000, BOTH, cores=2),
    row("file-rename", "a new file, renamed and removed, {} tasks", 10, 2000, BOTH, cores=2),
    row("any-stream", "a message, {} B", 100, 10_000, BOTH),
    row("lines-generator", "a line of a file, {} of them", 100_000, None, BOTH, cores=2),
    row("command", "a short process, {} tasks", 10, 300, BOTH, cores=2),
    row("command-filter", "a KiB through cat, {} B at once", 2048 * KIB, 40_960, BOTH, cores=2),
    row("command-lines", "a line from a child, {} of them", 300_000, None, BOTH, cores=2),
    row("command-talk", "a message through cat and back, {} B", 70, 3000, BOTH, cores=2),
    row("command-cancel", "a script that is cancelled, {} at once", 30, None, BOTH, cores=2),
    row("resolve", "a name in the hosts file, {} tasks", 10, 1000, BOTH, cores=2),
    row("fd-watch", "a new descriptor, {} tasks", 10, 5000, BOTH),
    static_files("static-files", 100, 3000),
    static_files("static-files-large", 100 * KIB, 300),
]
