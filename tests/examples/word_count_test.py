import os
import random
import subprocess
import tempfile

import support


def wc(**options):
    return support.run(program="wc", env=os.environ | {"LC_ALL": "C"}, **options).stdout


def noise(alphabet, size):
    return bytes(random.Random(1).choices(alphabet, k=size))


class WordCount(support.ExampleTest):
    def assert_counts_as_wc(self, data):
        self.assertEqual(support.run(input=data, check=True).stdout, wc(input=data))
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(data)
            file.seek(0)
            expected = wc(stdin=file)
            file.seek(0)
            self.assertEqual(support.run(stdin=file, check=True).stdout, expected)

    def test_text_is_counted_whatever_its_line_ends(self):
        for data in (b"", b"\n", b"a b\n", b"a b\r\nc\r\n", b"no last newline", b" \t\v\fa\r"):
            with self.subTest(data):
                self.assert_counts_as_wc(data)

    def test_words_that_span_chunks_count_once(self):
        self.assert_counts_as_wc(noise(b"abcde \n", 1 << 20))

    def test_a_line_may_be_huge(self):
        self.assert_counts_as_wc(b"x" * (10 << 20))

    def test_binary_and_non_ascii_bytes_count_as_in_wc(self):
        if wc(input=b"\x01 \x80").split()[1] != b"0":
            self.skipTest("this wc is newer than 9.1, and takes unprintable bytes for words")
        self.assert_counts_as_wc("naïve 日本語 a\u00a0b\n".encode())
        self.assert_counts_as_wc(noise(range(256), 1 << 20))

    def test_unprintable_bytes_neither_start_nor_end_a_word(self):
        gap = bytes(100_000)
        result = support.run(input=gap + b" a" + gap + b"b " + gap + b"c")
        self.assertEqual(result.stdout.split(), [b"0", b"2", b"300005"])

    def test_dev_null_is_empty(self):
        self.assertEqual(support.run(stdin=subprocess.DEVNULL, check=True).stdout, wc())

    def test_input_that_cannot_be_read_is_an_error(self):
        directory = os.open(".", os.O_RDONLY)
        self.addCleanup(os.close, directory)
        self.assert_refused(support.run(stdin=directory), "Is a directory")


support.main()
