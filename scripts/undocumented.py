"""Reads Doxygen's warnings on standard input, and fails if a public class or call has no comment.

A comment covers the declarations that follow it up to the next blank line. Copying, moving,
destroying and operators mean what they always do, and a call that takes a type of `detail` is
leat's own, so those need none. Nor do the fields of a struct, or a struct of options. Any
warning of another kind fails too.
"""

import re
import sys
from pathlib import Path

UNDOCUMENTED = re.compile(
    r"(?P<file>.+?):(?P<line>\d+): warning: "
    r"(?:Member|Compound|Concept) (?P<what>.+) is not documented\."
)
MEMBER = re.compile(r"(?P<name>[^(]+)(?P<rest>.*) \((?P<kind>\w+)\) of \w+ (?P<owner>.*)")


def needs_comment(what: str) -> bool:
    member = MEMBER.fullmatch(what)
    if not member:
        return not re.search(r"(Options|::[Ii]terator|::promise_type)$|<.*>$", what)
    name, rest = member["name"], member["rest"]
    is_special = name.startswith(("~", "operator", "await_")) or name in ("begin", "end")
    copies_or_moves = re.match(rf"\((const )?{re.escape(name)} &", rest)
    is_trivial = "=default" in rest or "=delete" in rest
    is_internal = "detail::" in rest or member["owner"].endswith("::Iterator")
    is_specialization = re.search(r"\bCodec<", member["owner"])
    return member["kind"] == "function" and not (
        is_special or copies_or_moves or is_trivial or is_internal or is_specialization
    )


def shares_comment(file: str, line: int) -> bool:
    before = "\n".join(Path(file).read_text().splitlines()[:line])
    return "///" in before.rpartition("\n\n")[2]


def main() -> None:
    problems = []
    for warning in sys.stdin.read().splitlines():
        found = UNDOCUMENTED.fullmatch(warning)
        if not found:
            problems.append(warning)
        elif needs_comment(found["what"]) and not shares_comment(found["file"], int(found["line"])):
            header = found["file"].rpartition("/include/")[2]
            problems.append(f"<{header}>: {found['what']} has no comment.")
    if problems:
        sys.exit("\n".join(sorted(set(problems))))


main()
