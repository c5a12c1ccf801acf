import os
import pty
import select
import signal
import subprocess
import tempfile
from pathlib import Path

import support


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except OSError:
        return False


class Parallel(support.ExampleTest):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start_with(self, lines, *args, **options):
        process = self.enterContext(
            subprocess.Popen(
                [support.PROGRAM, *args], stdin=subprocess.PIPE, cwd=self.root, **options
            )
        )
        self.addCleanup(process.terminate)
        process.stdin.write(lines)
        process.stdin.close()
        return process

    def test_it_agrees_with_sha256sum_on_more_files_than_a_stage_holds(self):
        names = [f"café {n} à la crème" for n in range(2_000)]
        for name in names:
            (self.root / name).write_text(name)
        result = subprocess.run(
            [support.PROGRAM, "sha256sum"],
            input="\n".join(names).encode(),
            capture_output=True,
            cwd=self.root,
        )
        expected = support.run(*names, program="sha256sum", cwd=self.root)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        self.assertEqual(len(result.stdout.splitlines()), len(names))
        self.assertTrue(result.stdout == expected.stdout)

    def test_output_is_in_order_and_failures_are_counted(self):
        script = 'sleep "$0"; echo "$0"; echo "slept $0" >&2; test "$0" != 0'
        result = support.run("sh", "-c", script, input=b"0.2\n0\n0.1\n")
        self.assertEqual(result.stdout, b"0.2\n0\n0.1\n")
        self.assertEqual(result.stderr.splitlines()[:3], [b"slept 0.2", b"slept 0", b"slept 0.1"])
        self.assertIn(b"failed commands: 1", result.stderr)
        self.assertEqual(result.returncode, 1)

    def test_the_commands_own_options_reach_it(self):
        result = support.run("echo", "-h", "--", "--help", "[a,b]", input=b"line")
        self.assertEqual(result.stdout, b"-h -- --help [a,b] line\n")

    def test_a_list_from_windows_with_empty_lines_is_read(self):
        result = support.run("echo", "got", input="a b\r\n\r\nc\r\n\r\n".encode("utf-8-sig"))
        self.assertEqual(result.stdout, b"got a b\ngot c\n")

    def test_a_missing_command_is_refused(self):
        self.assert_refused(support.run(), "command is required")
        result = support.run("no-such-program", input=b"x\n")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"no-such-program", result.stderr)

    def test_ctrl_c_leaves_no_child(self):
        script = 'sleep 600 & touch "$$" "$!"; wait'
        process = self.start_with(b"job\n" * 50, "sh", "-c", script, stderr=subprocess.DEVNULL)
        support.wait_until(lambda: len(list(self.root.iterdir())) >= 4)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(support.PATIENCE), -signal.SIGINT)
        self.assertEqual([file.name for file in self.root.iterdir() if is_alive(file.name)], [])

    def test_a_terminal_gets_a_progress_bar(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.start_with(b"0\n600\n", "sleep", stderr=terminal)
        shown = b""
        while b"[" + b"#" * 15 + b" " * 15 + b"] 1/2" not in shown:
            self.assertTrue(select.select([screen], [], [], support.PATIENCE)[0], shown)
            shown += os.read(screen, 4096)


support.main()
