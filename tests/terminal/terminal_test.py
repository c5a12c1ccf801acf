"""Types at console.cpp, whose path is the first argument."""

import select
import shlex
import signal
import subprocess
import sys
import tempfile
import termios
import unittest
from pathlib import Path

from screen import PATIENCE_SECONDS, Screen

CONSOLE = str(Path(sys.argv.pop(1)).resolve())
UP, LEFT, DELETE, BACKSPACE = "\x1b[A", "\x1b[D", "\x1b[3~", "\x7f"


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


class OnScreen(unittest.TestCase):
    def start(self, *arguments, **options):
        screen = Screen([CONSOLE, *arguments], **options)
        self.addCleanup(screen.close)
        return screen

    def half_typed(self, *arguments):
        screen = self.start(*arguments)
        screen.type("half")
        screen.expect("> half")
        return screen

    def assert_line(self, screen, keys, line):
        screen.type(keys + "\r")
        screen.expect_last(f"[{line}]", ">")

    def assert_restored(self, screen, status):
        self.assertEqual(screen.status(), status)
        self.assertEqual(screen.modes(), screen.first_modes)


class Editing(OnScreen):
    def test_keys_edit_the_line(self):
        screen = self.start()
        self.assert_line(screen, f"bxd{LEFT}{BACKSPACE}c{ctrl('a')}za{ctrl('a')}{DELETE}", "abcd")
        self.assert_line(screen, f"one two{ctrl('w')}three", "one three")
        self.assert_line(screen, "", "")

    def test_utf8_is_edited_by_character_whatever_the_locale(self):
        screen = self.start()
        self.assert_line(screen, f"é日本x{LEFT}{BACKSPACE}", "é日x")
        self.assert_line(screen, "a\udcffb", "a\ufffdb")

    def test_pasted_lines_arrive_one_by_one(self):
        screen = self.start()
        screen.type("one\rtwo\rthree\r")
        screen.expect("> one", "[one]", "> two", "[two]", "> three", "[three]", ">")

    def test_history_is_recalled_and_searched(self):
        screen = self.start()
        self.assert_line(screen, "apple", "apple")
        self.assert_line(screen, "pear", "pear")
        self.assert_line(screen, f"{UP}{UP}s", "apples")
        self.assert_line(screen, f"{ctrl('r')}ea", "pear")

    def test_a_history_file_lasts_and_another_file_is_not_overwritten(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "history")
            self.assert_line(self.start("", path), "café au lait", "café au lait")
            self.assert_line(self.start("", path), UP, "café au lait")
            path.write_text("notes\n")
            self.assertEqual(self.start("", path).status(), 1)
            self.assertEqual(path.read_text(), "notes\n")

    def test_a_timed_out_read_keeps_the_typed_text(self):
        screen = self.start("impatient")
        screen.type("ke")
        screen.expect("late> ke")
        screen.type("pt\r")
        screen.expect("late> kept", "[kept]", "late>")

    def test_a_dumb_terminal_gets_a_prompt_and_no_editing(self):
        screen = self.start(TERM="dumb")
        screen.expect(">")
        screen.press("plain\r")
        screen.expect("> plain", "[plain]", ">")
        self.assertFalse(screen.editing())

    def test_a_second_reader_or_terminal_is_refused(self):
        screen = self.start("read", columns=120)
        screen.type("second")
        screen.process.send_signal(signal.SIGUSR2)
        screen.wait_until(lambda: "two tasks read" in screen.rows()[0], "a refusal")
        screen.type("\r")
        self.assert_restored(screen, 1)


class Output(OnScreen):
    def test_it_goes_above_a_half_typed_line(self):
        screen = self.half_typed("log")
        screen.type(LEFT * 2)
        screen.process.send_signal(signal.SIGUSR1)
        screen.expect("news", "> half")
        screen.process.send_signal(signal.SIGUSR2)
        screen.expect("news", "leat: warning: logged", "> half")
        self.assert_line(screen, "-", "ha-lf")

    def test_the_log_holds_up_no_task_while_the_terminal_is_stopped(self):
        with tempfile.TemporaryDirectory() as folder:
            sign = Path(folder, "sign")
            screen = self.start("impatient", SIGN_OF_LIFE=str(sign))
            screen.type("half")
            screen.expect("late> half")
            termios.tcflow(screen.device, termios.TCOOFF)
            screen.process.send_signal(signal.SIGUSR2)
            screen.wait_until(sign.exists, "the task to go on")
            termios.tcflow(screen.device, termios.TCOON)
            screen.expect("leat: warning: logged", "late> half")

    def test_it_goes_above_a_line_of_several_rows(self):
        for text in ("x" * 17, "x" * 18, "x" * 19, "x" * 38, "x" + "日" * 12 + "x", "a\t\t\tb"):
            with self.subTest(text):
                screen = self.start(columns=20)
                screen.type(text[:-1] + "$")
                screen.wait_until(lambda seen=screen: seen.rows()[-1].endswith("$"), "the text")
                typed = screen.rows()
                for count in (1, 2):
                    screen.process.send_signal(signal.SIGUSR1)
                    screen.expect(*["news"] * count, *typed)

    def test_it_follows_a_change_of_width(self):
        screen = self.half_typed()
        screen.resize(10)
        screen.type("56789012")
        screen.expect("> half5678", "9012")
        screen.process.send_signal(signal.SIGUSR1)
        screen.expect("news", "> half5678", "9012")


class WaysOut(OnScreen):
    def test_a_return_restores_the_terminal(self):
        screen = self.start()
        screen.type("quit\r")
        self.assert_restored(screen, 0)

    def test_ctrl_d_ends_the_input_only_on_an_empty_line(self):
        screen = self.start()
        self.assert_line(screen, f"ab{LEFT}{ctrl('d')}", "a")
        screen.type(ctrl("d"))
        screen.expect_last("end")
        self.assert_restored(screen, 0)

    def test_leaving_in_the_middle_of_a_line_restores_the_terminal(self):
        for mode, status in {"throw": 1, "cancel": 0, "exit": 3, "abort": -signal.SIGABRT}.items():
            with self.subTest(mode):
                screen = self.half_typed(mode)
                screen.process.send_signal(signal.SIGUSR2)
                self.assert_restored(screen, status)

    def test_a_fatal_signal_restores_the_terminal_and_stays_fatal(self):
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGSEGV):
            with self.subTest(number):
                screen = self.half_typed()
                screen.process.send_signal(number)
                self.assert_restored(screen, -number)

    def test_ctrl_c_ends_a_program_that_does_not_listen(self):
        screen = self.half_typed()
        screen.type(ctrl("c"))
        self.assert_restored(screen, -signal.SIGINT)

    def test_ctrl_c_reaches_a_listener_and_a_second_one_ends_the_program(self):
        screen = self.half_typed("listen")
        screen.type(ctrl("c"))
        screen.expect("interrupted", "> half")
        screen.type(ctrl("c"))
        self.assert_restored(screen, -signal.SIGINT)

    def test_ctrl_c_in_the_middle_of_a_paste_does_not_hold_up_output(self):
        for _ in range(20):
            screen = self.start("listen", columns=200)
            screen.expect(">")
            screen.type("x" * 900)
            select.select([screen.keyboard], [], [], PATIENCE_SECONDS)
            screen.press(ctrl("c"))
            screen.wait_until(lambda seen=screen: "interrupted" in "".join(seen.rows()), "output")

    def test_a_hang_up_ends_the_input_of_a_program_that_ignores_the_signal(self):
        for keys in ("half", ctrl("r") + "a", "\x1b["):
            with self.subTest(keys):
                screen = Screen(["sh", "-c", 'trap "" HUP; exec "$0"', CONSOLE])
                self.addCleanup(screen.close)
                screen.type(keys)
                screen.hang_up()
                self.assertEqual(screen.process.wait(PATIENCE_SECONDS), 0)

    def test_ctrl_z_hands_the_terminal_back_until_fg(self):
        # Unlike bash, dash does not mend the modes that a job leaves.
        screen = Screen(["sh", "-i"], columns=200, PS1="$ ", ENV="")
        self.addCleanup(screen.close)
        screen.expect("$")
        screen.press(f"{shlex.quote(CONSOLE)}\r")
        screen.type("half")
        for _ in range(2):
            screen.expect_last("> half")
            screen.type(ctrl("z"))
            screen.expect_last("$")
            self.assertEqual(screen.modes(), screen.first_modes)
            screen.press("fg\r")
        screen.expect_last("> half")
        self.assert_line(screen, "way", "halfway")


class Piped(unittest.TestCase):
    def output(self, *arguments, **options):
        done = subprocess.run(
            [CONSOLE, *arguments], capture_output=True, timeout=PATIENCE_SECONDS, **options
        )
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout.decode()

    def test_lines_come_with_no_prompt_however_they_end(self):
        typed = "one\r\n\nthré\nlast".encode()
        answers = "[one]\n[]\n[thré]\n[last]\nend\n"
        self.assertEqual(self.output(input=typed), answers)
        self.assertEqual(self.output("impatient", input=typed), answers)
        with tempfile.TemporaryFile() as file:
            file.write(typed)
            file.seek(0)
            self.assertEqual(self.output(stdin=file), answers)

    def test_empty_input_ends_at_once(self):
        self.assertEqual(self.output(stdin=subprocess.DEVNULL), "end\n")


if __name__ == "__main__":
    unittest.main()
