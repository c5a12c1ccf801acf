"""Plants the faults of mutations.toml in a copy of the source, and expects a test to catch each.

All are planted at once, each behind a switch in the environment, so the copy is built only once.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SWITCH = '([] {{ static const bool on = std::getenv("{}") != nullptr; return on; }}())'
# With nothing broken, only a test that hangs takes this many seconds.
PATIENCE = 120


@dataclass
class Mutation:
    name: str
    switch: str
    file: str
    old: str
    new: str
    test: str
    case: str | None = None


@dataclass
class Outcome:
    status: int | None  # None if the time ran out
    output: str
    seconds: float


def load():
    listed = tomllib.loads((HERE / "mutations.toml").read_text())
    return [
        Mutation(name, f"LEAT_FAULT_{number}", **entry)
        for number, (name, entry) in enumerate(listed.items())
    ]


def find_problems(mutations):
    tests = "".join(path.read_text() for path in HERE.parent.rglob("*_test.cpp"))
    tests = re.sub(r'"\s*\n\s*"', "", tests)
    for each in mutations:
        path = ROOT / each.file
        if not path.exists() or path.read_text().count(each.old) != 1:
            yield f"'{each.name}': {each.file} must have the old text exactly once."
        if "FAULT" not in each.new:
            yield f"'{each.name}': the new text does not use FAULT."
        if each.case and f'"{each.case}"' not in tests:
            yield f"'{each.name}': no test is called '{each.case}'."


def plant(mutations, copy):
    """Brings the copy up to date. A file that is already right is left, and so is not rebuilt."""
    for name in sys.stdin.read().splitlines():
        content = (ROOT / name).read_bytes()
        if planted := [each for each in mutations if each.file == name]:
            text = content.decode()
            for each in planted:
                if text.count(each.old) != 1:
                    sys.exit(f"'{each.name}' overlaps another fault.")
                text = text.replace(each.old, each.new.replace("FAULT", SWITCH.format(each.switch)))
            content = f"#include <cstdlib>\n{text}".encode()
        target = copy / name
        if not target.exists() or target.read_bytes() != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod((ROOT / name).stat().st_mode)


def run_test(test, case, limit, switch=None):
    command = test["cmd"]
    if case:
        # doctest would split the name at a comma.
        command = [*command, "--test-case=" + case.replace(",", "?"), "--abort-after=1"]
    environment = os.environ | test["env"] | ({switch: "1"} if switch else {})
    start = time.monotonic()
    with subprocess.Popen(
        command,
        cwd=test["workdir"],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            # SIGTERM comes first, so that a server beside the test is cleaned up.
            os.killpg(process.pid, signal.SIGTERM)
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            return Outcome(None, "", limit)
        return Outcome(process.returncode, output, time.monotonic() - start)


def try_each(mutations, build):
    """Gives how many were not caught."""
    names = sorted({each.test for each in mutations})
    # This builds only what those tests need.
    subprocess.run(["meson", "test", "-C", build, "--repeat=0", "--quiet", *names], check=True)
    listed = json.loads((build / "meson-info/intro-tests.json").read_text())
    tests = {test["name"]: test | {"workdir": test["workdir"] or build} for test in listed}

    sound = {}
    missed = 0
    for each in mutations:
        key = each.test, each.case
        if key not in sound:
            sound[key] = run_test(tests[each.test], each.case, PATIENCE)
        if sound[key].status != 0:
            verdict = f"NOT TRIED, since its test fails with nothing broken:\n{sound[key].output}"
            missed += 1
        else:
            limit = 5 + 4 * sound[key].seconds
            status = run_test(tests[each.test], each.case, limit, each.switch).status
            verdict = {0: "MISSED", None: "caught, by a hang"}.get(status, "caught")
            missed += status == 0
        print(f"{each.name}: {verdict}", flush=True)
    print(f"{len(mutations) - missed} of {len(mutations)} were caught.")
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("check", help="checks that each quoted text and test is still there")
    planting = steps.add_parser("plant", help="copies the files that standard input names")
    planting.add_argument("copy", type=Path)
    trying = steps.add_parser("try", help="builds the copy, and turns on one fault at a time")
    trying.add_argument("build", type=Path)
    trying.add_argument("words", nargs="*", help="only those whose name or file has one of these")
    given = parser.parse_args()

    mutations = load()
    if given.step == "check":
        if problems := list(find_problems(mutations)):
            sys.exit("\n".join(["tests/mutations/mutations.toml is out of date.", *problems]))
    elif given.step == "plant":
        plant(mutations, given.copy)
    else:
        chosen = [
            each
            for each in mutations
            if not given.words or any(word in each.name + each.file for word in given.words)
        ]
        if not chosen:
            sys.exit("No fault has such a name or file.")
        sys.exit(try_each(chosen, given.build) > 0)


main()
