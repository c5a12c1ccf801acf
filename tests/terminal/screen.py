"""A program on a pseudo-terminal, seen through pyte, which is a terminal emulator."""

import fcntl
import os
import resource
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pyte

PATIENCE_SECONDS = 15


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A test runner may have been started with these ignored.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


class Screen:
    def __init__(self, command, columns=40, **environment):
        self.keyboard, self.device = os.openpty()
        self.screen = pyte.Screen(columns, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.resize(columns)
        self.first_modes = self.modes()
        # With its handlers off, a sanitizer leaves fatal signals as they are in other builds.
        unhandled = "handle_segv=0:handle_abort=0"
        self.process = subprocess.Popen(
            command,
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            start_new_session=True,
            preexec_fn=take_terminal,
            env=os.environ
            | {"TERM": "linux", "LC_ALL": "C", "EDITRC": os.devnull}
            | {"ASAN_OPTIONS": unhandled, "TSAN_OPTIONS": unhandled}
            | environment,
        )

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
        os.close(self.device)

    def hang_up(self):
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), self.keyboard, inheritable=False)

    def resize(self, columns):
        self.screen.resize(24, columns)
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.device)

    def editing(self):
        return not self.modes()[3] & termios.ICANON

    def rows(self):
        return "\n".join(row.rstrip() for row in self.screen.display).rstrip().split("\n")

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"waited for {what}, and saw {self.rows()}"
            if select.select([self.keyboard], [], [], 0.005)[0]:
                self.stream.feed(os.read(self.keyboard, 65536))

    def expect(self, *rows):
        """Waits until the screen shows exactly these rows."""
        self.wait_until(lambda: self.rows() == list(rows), rows)

    def expect_last(self, *rows):
        self.wait_until(lambda: self.rows()[-len(rows) :] == list(rows), rows)

    def press(self, keys):
        os.write(self.keyboard, keys.encode(errors="surrogateescape"))

    def type(self, keys):
        """Presses the keys once a line is being edited."""
        self.wait_until(self.editing, "a prompt")
        self.press(keys)

    def status(self):
        self.wait_until(lambda: self.process.poll() is not None, "the end")
        return self.process.returncode
