"""Checks that the first error for each common mistake says what to write instead.

A mistake is a file in mistakes/ whose first line is `// error: TEXT`, or `// clang error: TEXT` if
only Clang can see it. Its code follows prelude.hpp. They are named .in, since tools that compile or
lint every source must pass them by.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
FLAGS = ["-std=c++20", "-Wall", "-Werror", "-fdiagnostics-color=never"]


def precompile(command, compiler, folder):
    """Returns the flags that include the prelude, which is most of the time a mistake takes."""
    header = folder / "prelude.hpp"
    header.write_text((HERE / "prelude.hpp").read_text())
    output = f"{header}.pch" if compiler == "clang" else f"{header}.gch"
    subprocess.run([*command, "-x", "c++-header", header, "-o", output], check=True)
    return ["-include-pch", output] if compiler == "clang" else ["-include", header]


def check(command, compiler, mistake):
    """Returns what is wrong with the compiler's report, or None."""
    only_clang, expected = re.match(r"// (clang )?error: (.+)", mistake.read_text()).groups()
    if only_clang and compiler != "clang":
        return None
    report = subprocess.run(
        [*command, "-fsyntax-only", "-x", "c++", mistake],
        capture_output=True,
        text=True,
        check=False,
    ).stderr
    first = next((line for line in report.splitlines() if "error: " in line), "no error")
    return None if expected in first else f"expected: {expected}\n  got: {first}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", choices=["clang", "gcc"])
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the compiler and its flags")
    arguments = parser.parse_args()

    mistakes = sorted(HERE.glob("mistakes/*.in"))
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        command = [*arguments.command, *FLAGS]
        command += precompile(command, arguments.compiler, Path(folder))
        for mistake in mistakes:
            if problem := check(command, arguments.compiler, mistake):
                print(f"{mistake.name}\n  {problem}")
                failures += 1
    print(f"{len(mistakes)} mistakes, {failures} without a helpful first error")
    return 1 if failures or not mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
