"""Copies the public headers to the folder in the argument, as the reference should show them.

What is in a `detail` namespace is left out. Sockets and files inherit public calls from classes
there, and Doxygen cannot show the members of a class that it hides, so those are copied into each
class that inherits them.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = [*ROOT.glob("*/include"), *ROOT.glob("io/*/include")]

# A namespace of one line may end without a comment.
DETAIL = re.compile(
    r"^namespace (\S*\bdetail\b\S*) \{\n(?:[^\n]*\n\}$|.*?^\}  // namespace \1$)", re.M | re.S
)
HEIR = re.compile(
    r"^(?P<head>class \w+) : public detail::(?P<base>[^\n]+) \{\n(?P<body>.*?)^\};", re.M | re.S
)
ATTRIBUTE = re.compile(r" ?\[\[(?:clang::|gnu::|nodiscard).*?\]\]", re.S)
# Such as Event::Wait. A program only awaits these, and the call that makes one says what that does.
OPERATION = re.compile(
    r"^(?:///[^\n]*\n)*(?:template <[^\n]*>\n)*class \S+::\w+ final\s+: public detail::.*?^\};",
    re.M | re.S,
)
# Doxygen warns of these, since it has not seen their templates.
SPECIALIZATION = re.compile(r"^template <[^\n]*>\nstruct (?:fmt|std)::[^\n]*\{\};$", re.M)


def inherited_calls(base: str, details: str) -> str:
    """The public part of `base`, such as "Listener<TcpStream>", and of its own bases."""
    name, _, argument = base.replace("detail::", "").removesuffix(">").partition("<")
    found = re.search(
        rf"^(?:template <class (?P<parameter>\w+)>\n)?class {name}(?: : public (?P<base>[^\n]+))? "
        r"\{\n public:\n(?P<calls>.*?)^(?: protected:| private:|\};)",
        details,
        re.M | re.S,
    )
    if not found:
        sys.exit(f"The public calls of detail::{name} were not found.")
    parameter = found["parameter"]

    def instantiate(text: str) -> str:
        return re.sub(rf"\b{parameter}\b", argument, text) if argument else text

    calls = instantiate(found["calls"])
    return calls + inherited_calls(instantiate(found["base"]), details) if found["base"] else calls


def public_part(header: str, details: str) -> str:
    def flatten(heir: re.Match[str]) -> str:
        calls = inherited_calls(heir["base"], details)
        return f"{heir['head']} {{\n{heir['body']} public:\n{calls}}};"

    header = HEIR.sub(flatten, DETAIL.sub("", header))
    return OPERATION.sub("", ATTRIBUTE.sub("", SPECIALIZATION.sub("", header)))


def main() -> None:
    headers = {
        path.relative_to(folder): path.read_text()
        for folder in INCLUDE_FOLDERS
        for path in folder.rglob("*.hpp")
    }
    details = "\n".join(block[0] for text in headers.values() for block in DETAIL.finditer(text))
    for path, text in headers.items():
        if "detail" not in path.parts:
            copy = Path(sys.argv[1]) / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(public_part(text, details))


main()
