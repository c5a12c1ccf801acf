"""Checks the headers in the folders that the arguments, a compiler's command, name with -I."""

import functools
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMPILER = sys.argv[1:]
HEADERS = {
    str(path.relative_to(flag[2:])): path.read_text()
    for flag in COMPILER
    if flag.startswith("-I")
    for path in sorted(Path(flag[2:]).rglob("*.hpp"))
}

# leat, fmt, the standard library, and the C library's sockets.
ALLOWED_INCLUDE = re.compile(r"leat/.*|fmt/.*|\w+|netinet/in\.h|sys/socket\.h")
# Large headers that most others include.
COMMON = ["leat/runtime/task.hpp", "leat/runtime/clock.hpp", "leat/io/any_stream.hpp"]


def directives(name, text):
    return re.findall(rf"^\s*#\s*(?:{name})\s+[<\"]?([\w/.]+)", text, re.MULTILINE)


@functools.cache
def all_included_by(name):
    direct = directives("include", HEADERS.get(name, ""))
    return frozenset(direct).union(*map(all_included_by, direct))


def precompile(text, path):
    """Gives the flags that include the text."""
    path.write_text(text)
    # Both compilers look for this name beside a header that -include names.
    subprocess.run([*COMPILER, "-c", path, "-o", f"{path}.gch"], check=True)
    return ["-include", path]


class Headers(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def flags_for(self, name, precompiled):
        """The standard library takes most of the time, so a header starts from a precompiled one.

        That holds only what the header includes anyway, so it supplies nothing that is missing.
        """
        included = all_included_by(name)
        start = tuple(common for common in COMMON if common in included)
        if start and start not in precompiled:
            text = "".join(f"#include <{common}>\n" for common in start)
            precompiled[start] = precompile(text, self.folder / f"{len(precompiled)}.hpp")
        return precompiled.get(start, [])

    def test_each_public_header_compiles_alone_without_a_warning(self):
        public = [name for name in HEADERS if "/detail/" not in name]
        self.assertIn("leat/runtime.hpp", public)
        precompiled = {}
        for name in public:
            with self.subTest(name):
                flags = self.flags_for(name, precompiled)
                result = subprocess.run(
                    [*COMPILER, *flags, "-fsyntax-only", "-x", "c++", "-"],
                    input=f"#include <{name}>\n",
                    capture_output=True,
                    text=True,
                )
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_coroutines_compile_after_a_precompiled_header(self):
        program = """#include <leat/runtime/generator.hpp>
            leat::Generator<int> numbers() { co_yield 1; }
            leat::Task<> nothing() { co_return; }"""
        flags = precompile("#include <source_location>\n", self.folder / "common.hpp")
        command = [*COMPILER, *flags, "-fsyntax-only", "-x", "c++", "-"]
        subprocess.run(command, input=program, text=True, check=True)

    def test_no_macro_is_defined_or_removed(self):
        for name, text in HEADERS.items():
            with self.subTest(name):
                self.assertEqual(directives("define|undef", text), [])

    def test_no_dependency_brings_its_macros_in(self):
        for name, text in HEADERS.items():
            for included in directives("include", text):
                # Users name msgpack's types and macros in their own code.
                if name.startswith("leat/rpc") and included == "msgpack.hpp":
                    continue
                self.assertTrue(ALLOWED_INCLUDE.fullmatch(included), f"{name} has <{included}>")


unittest.main(argv=sys.argv[:1], verbosity=2)
