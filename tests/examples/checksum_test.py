import os
import random
import shutil
import tempfile
from pathlib import Path

import support

NOBODY = 65534


class Checksum(support.ExampleTest):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def create(self, *names, size=10):
        for name in names:
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(random.Random(os.fsencode(name)).randbytes(size))
        return names

    def assert_sums(self, args, files, status=0, **options):
        """Given `args`, it prints what sha256sum does for `files`. Gives what it complains of."""
        result = support.run(*args, cwd=self.root, **options)
        expected = support.run(*files, cwd=self.root, **options | {"program": "sha256sum"})
        self.assertEqual(result.stdout, expected.stdout)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr.decode()

    def test_a_tree_is_listed_in_order(self):
        files = [
            *self.create("t/a/big", size=(5 << 20) + 1),
            *self.create("t/a/empty", size=0),
            *self.create(*(f"t/b/{n // 100:02}/{n:04}" for n in range(1200))),
            *self.create("t/c", size=65536),
        ]
        self.assert_sums(["t"], files)

    def test_odd_names_are_written_as_sha256sum_writes_them(self):
        names = ["a b", "new\nline", "cr\r", "back\\slash", "é", "\udcff", "[a,b]", "{}", "-x"]
        args = ["--", *self.create(*names)]
        self.assert_sums(args, args)
        self.assert_sums(["."], [f"./{name}" for name in sorted(names, key=os.fsencode)])
        self.assert_sums(["[a,b]"], ["[a,b]"])

    def test_standard_input_is_the_default(self):
        for args in ([], ["-"]):
            self.assert_sums(args, args, input=b"no last newline")

    def test_an_unknown_option_is_refused(self):
        self.assert_refused(support.run("--check"), "--check")

    def test_a_walk_leaves_out_links_and_special_files(self):
        files = self.create("t/file")
        (self.root / "t/up").symlink_to("..")
        (self.root / "t/self").symlink_to("self")
        os.mkfifo(self.root / "t/fifo")
        self.assert_sums(["t"], files)

    def test_a_named_link_is_followed_and_a_loop_is_reported(self):
        self.create("file")
        (self.root / "link").symlink_to("file")
        (self.root / "loop").symlink_to("loop")
        args = ["loop", "missing", "link"]
        complaints = self.assert_sums(args, args, status=1)
        self.assertIn("loop: Too many levels of symbolic links", complaints)
        self.assertIn("missing: No such file", complaints)

    def test_what_cannot_be_read_is_reported_and_the_rest_is_summed(self):
        files = self.create("t/a", "t/b", "t/c/hidden", "t/d")
        (self.root / "t/b").chmod(0)
        (self.root / "t/c").chmod(0)
        options = {}
        if os.getuid() == 0:
            # Root may read anything, and another user may not reach the build folder.
            self.root.chmod(0o755)
            options = {"user": NOBODY, "program": shutil.copy(support.PROGRAM, self.root)}
        complaints = self.assert_sums(["t"], files, status=1, **options)
        self.assertIn("t/b: Permission denied", complaints)
        self.assertIn("t/c: Permission denied", complaints)


support.main()
