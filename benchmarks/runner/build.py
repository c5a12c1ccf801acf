"""Finding and building the programs that a run needs."""

import ctypes
import json
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def introspect(build_dir: Path, topic: str) -> Any:
    return json.loads((build_dir / "meson-info" / f"intro-{topic}.json").read_text())


def build(build_dir: Path, names: Iterable[str]) -> dict[str, Path]:
    """Gives the path of each program that can be had, building those that are meson targets."""
    targets = {each["name"]: Path(each["filename"][0]) for each in introspect(build_dir, "targets")}
    built = {name: targets[name] for name in names if name in targets}
    installed = {name: Path(path) for name in names if (path := shutil.which(name))}
    outputs = [path.relative_to(build_dir.resolve()) for path in built.values()]
    if outputs and subprocess.run(["ninja", "-C", build_dir, *outputs]).returncode != 0:
        raise SystemExit("The benchmarks did not build.")
    return installed | built


def uring_works() -> bool:
    io_uring_setup = 425
    ring = int(ctypes.CDLL(None).syscall(io_uring_setup, 1, ctypes.create_string_buffer(120)))
    if ring >= 0:
        os.close(ring)
    return ring >= 0
