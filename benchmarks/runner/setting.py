"""The machine and the versions that a run was made with."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from .build import introspect
from .results import Setting

LIBRARIES = {
    "asio": "Asio",
    "boost": "Boost",
    "tbb": "oneTBB",
    "libcurl": "libcurl",
    "liburing": "liburing",
}
TOOLS = {
    "Go": ["go", "version"],
    "Rust": ["rustc", "--version"],
    "fio": ["fio", "--version"],
    "h2o": ["h2o", "--version"],
    "nginx": ["nginx", "-v"],
}


def version_of(command: list[str]) -> str:
    output = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    return next(iter(re.findall(r"\d+(?:\.\d+)+", output)), "unknown")


def compiler_of(build_dir: Path) -> str:
    harness = next(each for each in introspect(build_dir, "targets") if each["name"] == "harness")
    command = [*harness["target_sources"][0]["compiler"], "--version"]
    is_clang = "clang" in subprocess.check_output(command, text=True)
    return f"{'Clang' if is_clang else 'GCC'} {version_of(command)}"


def describe(build_dir: Path) -> Setting:
    versions = {
        LIBRARIES[each["name"]]: each["version"]
        for each in introspect(build_dir, "dependencies")
        if each["name"] in LIBRARIES
    }
    for crate in Path("/usr/share/cargo/registry").glob("tokio-1.*"):
        versions["Tokio"] = crate.name.removeprefix("tokio-")
    for name, command in TOOLS.items():
        if shutil.which(command[0]):
            versions[name] = version_of(command)
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return Setting(
        compiler=compiler_of(build_dir),
        cpu=next(iter(models), platform.machine()),
        cores=len(os.sched_getaffinity(0)),
        linux=platform.release().split("-")[0],
        versions=versions,
    )
