"""Runs the program of docs/http-client.md against the limit_req of nginx."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from .processes import CORES
from .web_servers import PEERS, nginx

LEAST_USED = 0.9
MOST_REFUSED = 0.05
USUAL_LIMITS = "20:5 50:10 100:0 100:20 100:100 100:20:delay 500:50 2000:200"


@dataclass(frozen=True)
class Limit:
    rate: int
    burst: int
    delays: bool  # Whether nginx holds a burst back to the rate, rather than answering it at once.

    @property
    def directive(self) -> str:
        return f"burst={self.burst}{'' if self.delays else ' nodelay'}" if self.burst else ""


@dataclass(frozen=True)
class Outcome:
    used: float  # The share of the allowed rate, over the whole run.
    refused: float  # The share of all requests.

    @property
    def is_good(self) -> bool:
        return self.used >= LEAST_USED and self.refused < MOST_REFUSED


def limit(text: str) -> Limit:
    rate, burst, *mode = text.split(":")
    if int(rate) < 1 or int(burst) < 0 or mode not in ([], ["delay"]):
        raise ValueError(text)
    return Limit(int(rate), int(burst), delays=bool(mode))


def measure(program: Path, limit: Limit, seconds: int, status: int) -> Outcome:
    """Gives the program as many URLs as the limit allows in that time, and reads nginx's log."""
    count = limit.rate * seconds + limit.burst
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "page").write_text("page")
        log = folder / "log"
        values = {"rate": limit.rate, "burst": limit.directive, "status": status, "log": log}
        with nginx(CORES, folder, PEERS / "nginx" / "limited.conf", **values) as (_, port):
            urls = [f"http://127.0.0.1:{port}/page?{index}" for index in range(count)]
            done = subprocess.run(
                [program],
                input="\n".join(urls),
                stdout=subprocess.PIPE,
                env={**os.environ, "no_proxy": "*"},
                text=True,
                timeout=10 * seconds + 60,
            )
        if done.stdout.splitlines() != [f"200 4 {url}" for url in urls]:
            sys.exit(f"The program did not fetch every page, in order, under {limit}.")
        times = [float(line.split()[0]) for line in log.read_text().splitlines()]
    return Outcome(used=seconds / (times[-1] - times[0]), refused=1 - count / len(times))


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench rate-limit", description=__doc__)
    add = parser.add_argument
    add(
        "limits",
        nargs="*",
        type=limit,
        default=[limit(each) for each in USUAL_LIMITS.split()],
        metavar="RATE:BURST[:delay]",
        help=f"requests a second, and nginx's burst (default: {USUAL_LIMITS})",
    )
    add("--seconds", type=int, default=60, help="the time that the limit allows (default: 60)")
    add("--status", type=int, choices=(429, 503), default=429, help="what nginx refuses with")
    add("--program", type=Path, required=True, help=argparse.SUPPRESS)
    given = parser.parse_args()

    # They mostly wait, so all run at once.
    with ThreadPoolExecutor(len(given.limits)) as pool:
        runs = [
            pool.submit(measure, given.program, each, given.seconds, given.status)
            for each in given.limits
        ]
    rows = []
    for each, run in zip(given.limits, runs, strict=True):
        outcome = run.result()
        shares = [f"{outcome.used:.1%}", f"{outcome.refused:.1%}"]
        rows.append([each.rate, each.directive, *shares, "met" if outcome.is_good else "MISSED"])
    target = f"Target: {LEAST_USED:.0%}, under {MOST_REFUSED:.0%}"
    print(tabulate(rows, ["Requests/s", "limit_req", "Rate used", "Refused", target]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
