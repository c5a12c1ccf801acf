"""Compiles the manual's C++ blocks as they are shown, and follows its links.

The arguments are a compiler's command. A block is one of three kinds:

- a program, if it has `int main(`. It is compiled alone, and its output is not checked;
- definitions, if its first line of code looks like one (see DEFINITION);
- otherwise statements, which go into a coroutine.

The last two follow prelude.hpp and leat's headers, and do not see one another. A comment
`<!-- given DECLARATIONS -->` declares the names that they assume, for the rest of its page.
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

COMPILER = sys.argv[1:]
HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
UMBRELLAS = [
    path for flag in COMPILER if flag.startswith("-I") for path in Path(flag[2:]).glob("leat/*.hpp")
]
PARTS = {path.parent.name for path in ROOT.glob("io/*/meson.build")}
ABSENT_PARTS = PARTS - {path.stem for path in UMBRELLAS}

PIECE = re.compile(
    r"^```(?:cpp|c\+\+)\n(?P<code>.*?)^```|<!-- given\b(?P<given>.*?)-->", re.M | re.S
)
DEFINITION = re.compile(
    r"(\s*//.*\n)*\s*"
    r"(#include|(namespace|struct|class|template|TEST_CASE)\b|leat::(Task|Generator)<)"
)
# A block may show a result without using it.
FRAGMENT_FLAGS = ["-Wno-unused", "-Wno-unused-parameter"]


def pieces(page):
    """The page's blocks and givens, each with a #line that makes errors point into the page."""
    text = page.read_text()
    for found in PIECE.finditer(text):
        code = found[found.lastgroup]
        if any(re.search(rf"leat(::|/){part}\b", code) for part in ABSENT_PARTS):
            continue
        line = text.count("\n", 0, found.start(found.lastgroup)) + 1
        if found.lastgroup == "given":
            kind = "given"
        elif "int main(" in code:
            kind = "program"
        else:
            kind = "definitions" if DEFINITION.match(code) else "statements"
        yield kind, f'\n#line {line} "{page}"\n{code}\n'


def compilable_pages():
    return [page for page in PAGES if page.stem not in ABSENT_PARTS]


def fragments():
    """Every block but the programs as one source file, since the headers take most of the time."""
    source = [f'#include "{HERE}/prelude.hpp"']
    source += [f"#include <leat/{path.name}>" for path in UMBRELLAS]
    for number, page in enumerate(compilable_pages()):
        source.append(f"namespace page_{number} {{")
        for block, (kind, code) in enumerate(pieces(page)):
            if kind == "given":
                source.append(code)
            elif kind == "definitions":
                source.append(f"namespace block_{block} {{ {code} }}")
            elif kind == "statements":
                source.append(f"leat::Task<> block_{block}() {{ {code} co_return; }}")
        source.append("}")
    return "\n".join(source)


def prose(page):
    return re.sub(r"^```.*?^```|<!--.*?-->", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link that stays in the project."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Manual(unittest.TestCase):
    def assert_compiles(self, source, *flags):
        command = [*COMPILER, *flags, "-fsyntax-only", "-x", "c++", "-"]
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        if result.returncode != 0:
            self.fail(result.stderr)

    def test_each_program_compiles_alone(self):
        found = [
            (page, code)
            for page in compilable_pages()
            for kind, code in pieces(page)
            if kind == "program"
        ]
        self.assertTrue(found)
        for page, code in found:
            with self.subTest(page.name):
                self.assert_compiles(code)

    def test_every_other_block_compiles(self):
        self.assert_compiles(fragments(), *FRAGMENT_FLAGS)

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for target, anchor in links(page):
                with self.subTest(page.name):
                    self.assertTrue(target.exists(), target)
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_each_test_that_the_guarantees_name_exists(self):
        page = ROOT / "docs/guarantees.md"
        named = re.findall(r"\[([^]]+)\]\((\S+_test\.cpp)\)", page.read_text())
        self.assertTrue(named)
        for name, path in named:
            source = re.sub(r'"\s*\n\s*"', "", (page.parent / path).read_text())
            self.assertTrue(f'"{name}"' in source, f"{path} has no test '{name}'")

    def test_the_readme_links_every_page(self):
        readme = ROOT / "README.md"
        self.assertEqual(set(PAGES) - {target for target, _ in links(readme)} - {readme}, set())


unittest.main(argv=sys.argv[:1], verbosity=2)
