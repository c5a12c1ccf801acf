"""Checks the headers in the folders that the arguments, a compiler's command, name with -I."""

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


def directives(name, text):
    return re.findall(rf"^\s*#\s*(?:{name})\s+[<\"]?([\w/.]+)", text, re.MULTILINE)


class Headers(unittest.TestCase):
    def test_each_public_header_compiles_alone_without_a_warning(self):
        public = [name for name in HEADERS if "/detail/" not in name]
        self.assertIn("leat/runtime.hpp", public)
        for name in public:
            with self.subTest(name):
                result = subprocess.run(
                    [*COMPILER, "-fsyntax-only", "-x", "c++", "-"],
                    input=f"#include <{name}>\n",
                    capture_output=True,
                    text=True,
                )
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_coroutines_compile_after_a_precompiled_header(self):
        program = """#include <leat/runtime/generator.hpp>
            leat::Generator<int> numbers() { co_yield 1; }
            leat::Task<> nothing() { co_return; }"""
        with tempfile.TemporaryDirectory() as folder:
            header = Path(folder, "common.hpp")
            header.write_text("#include <source_location>\n")
            # Both compilers look for this name beside a header that -include names.
            subprocess.run([*COMPILER, "-c", header, "-o", f"{header}.gch"], check=True)
            command = [*COMPILER, "-include", header, "-fsyntax-only", "-x", "c++", "-"]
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
