"""Prints what was skipped in a meson test log, and then the totals on one line."""

import json
import sys
from pathlib import Path


def main(log: Path) -> None:
    tests = [json.loads(line) for line in log.read_text().splitlines()]
    passed = sum(test["result"] in ("OK", "EXPECTEDFAIL") for test in tests)
    skipped = [test["name"] for test in tests if test["result"] == "SKIP"]
    on_uring = [name for name in skipped if "uring" in name]
    others = [name for name in skipped if name not in on_uring]
    if on_uring:
        print(f"Skipped, because io_uring is blocked or missing here: {', '.join(on_uring)}")
    if others:
        print(f"Skipped, for reasons given in {log.with_suffix('.txt')}: {', '.join(others)}")
    print(f"{passed} passed, {len(tests) - passed - len(skipped)} failed, {len(skipped)} skipped")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
