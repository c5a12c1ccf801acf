"""Applies each of mutations.toml in turn to a copy of the source, and runs the suites it names."""

import argparse
import json
import subprocess
import sys
import tomllib
from pathlib import Path


def first_failure(build, suites):
    """The first test to fail, or None. Exits if the code does not build."""
    command = ["meson", "test", "-C", build, *(f"--suite={suite}" for suite in suites)]
    log = build / "meson-logs/testlog.json"
    log.unlink(missing_ok=True)
    ran = subprocess.run([*command, "--maxfail=1"], capture_output=True, text=True, check=False)
    if not log.exists():
        sys.exit(ran.stdout + ran.stderr)
    for test in map(json.loads, log.read_text().splitlines()):
        if test["result"] in ("FAIL", "TIMEOUT"):
            return f"{test['name']} ({test['result'].lower()})"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("words", nargs="*", help="only those whose name or file has one of these")
    given = parser.parse_args()

    listed = tomllib.loads(Path(__file__).with_name("mutations.toml").read_text())
    chosen = {
        name: each
        for name, each in listed.items()
        if not given.words or any(word in name + each["file"] for word in given.words)
    }
    if not chosen:
        sys.exit("No mutation has such a name or file.")
    for name, each in chosen.items():
        if (given.source / each["file"]).read_text().count(each["old"]) != 1:
            sys.exit(f"'{name}' is out of date: {each['file']} must have its old text once.")
    suites = sorted({suite for each in chosen.values() for suite in each["suites"]})
    if failure := first_failure(given.build, suites):
        sys.exit(f"{failure} fails with nothing broken.")

    missed = 0
    for name, each in chosen.items():
        path = given.source / each["file"]
        original = path.read_text()
        path.write_text(original.replace(each["old"], each["new"]))
        try:
            failure = first_failure(given.build, each["suites"])
        finally:
            path.write_text(original)
        missed += failure is None
        print(f"{name}: {failure or 'MISSED'}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} were caught.")
    sys.exit(missed > 0)


main()
