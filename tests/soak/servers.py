"""The example servers under soak, and what /proc says of them."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Sample:
    mib: float
    descriptors: int


class Server:
    """An example that listens on a free port of loopback, until its `with` ends."""

    def __init__(self, program, backend, *args):
        self.name = program.name
        self.samples = []
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [program, "--host", "127.0.0.1", "--port", "0", *map(str, args)],
            env=os.environ | {"LEAT_BACKEND": backend},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        found = re.search(r"listening on \S*:(\d+)", self._process.stdout.readline())
        if not found:
            self._process.kill()
            raise SystemExit(f"{self.name} did not start on {backend}: {self.log()}")
        self.port = int(found[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process, self._log:
            self._process.kill()

    def sample(self):
        if self._process.poll() is not None:
            raise SystemExit(f"{self.name} ended with {self._process.returncode}: {self.log()}")
        folder = Path("/proc", str(self._process.pid))
        kib = re.search(r"VmRSS:\s*(\d+)", (folder / "status").read_text())[1]
        return Sample(int(kib) / 1024, sum(1 for _ in (folder / "fd").iterdir()))

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def stop(self):
        """Gives its exit status."""
        self._process.terminate()
        return self._process.wait(30)
