"""Starting nginx and h2o, which can neither pick a port nor say when they are ready."""

import getpass
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from string import Template

from .model import TrialError
from .processes import TIMEOUT_SECONDS, pinned

PEERS = Path(__file__).parents[1] / "peers"
NGINX_CONFIG = PEERS / "nginx" / "nginx.conf"

Server = AbstractContextManager[tuple[int, int]]  # Gives the process id and the port.


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def configured(
    command: Sequence[str], template: Path, files: Path | None, values: dict[str, object]
) -> Iterator[tuple[int, int]]:
    """Runs `command` in a folder that has the filled template as "config", and `files` as "www"."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if files:
            Path(folder, "www").symlink_to(files)
        config = Template(template.read_text()).substitute(values, port=port)
        Path(folder, "config").write_text(config)
        log = Path(folder, "log")
        with (
            log.open("w") as errors,
            subprocess.Popen(command, cwd=folder, stderr=errors) as process,
        ):
            try:
                deadline = time.monotonic() + TIMEOUT_SECONDS
                while not is_listening(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise TrialError(f"the server did not start: {log.read_text().strip()}")
                    time.sleep(0.01)
                yield process.pid, port
            finally:
                process.kill()


def nginx(
    cores: Sequence[int], files: Path | None = None, template: Path = NGINX_CONFIG, **values: object
) -> Server:
    command = pinned(cores, ["nginx", "-p", ".", "-c", "config", "-e", "stderr"])
    return configured(command, template, files, {"protocol": "", **values})


def h2o(cores: Sequence[int], files: Path) -> Server:
    command = pinned(cores, ["h2o", "-c", "config"])
    return configured(command, PEERS / "h2o" / "h2o.conf", files, {"user": getpass.getuser()})
