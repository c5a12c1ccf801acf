"""Rewrites the table and the chart of docs/performance.md from the JSON of one run a compiler."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from tabulate import tabulate

from . import table
from .results import Comparison, Result, Run

DOCS = Path(__file__).resolve().parents[2] / "docs"
MARKED = re.compile(r"(<!-- results: begin -->\n).*(<!-- results: end -->)", re.DOTALL)


def comparisons(run: Run) -> Iterator[tuple[tuple[str, int], Result, Comparison]]:
    """Each comparison, under a key that finds the same one in another run."""
    for result in run["results"]:
        for index, comparison in enumerate(result["comparisons"]):
            yield (result["name"], index), result, comparison


def verdict(result: Result, comparison: Comparison) -> str:
    has_limit = comparison["limit"] is not None
    text = table.cost(result, comparison["subject"]) if has_limit else table.ratio(comparison)
    return f"{text} **missed**" if comparison["met"] is False else text


def markdown(runs: list[Run]) -> str:
    """Costs are those of the first run, and each run has a column of ratios."""
    verdicts = [{key: verdict(r, c) for key, r, c in comparisons(run)} for run in runs]
    rows = [
        [
            table.label(f"`{result['name']}`", each),
            "" if key[1] else result["title"],
            table.cost(result, each["subject"]),
            table.peer_cost(result, each),
            table.target(result, each),
            *(column.get(key, "") for column in verdicts),
            "" if key[1] else table.others(result),
        ]
        for key, result, each in comparisons(runs[0])
    ]
    compilers = [run["setting"]["compiler"] for run in runs]
    headers = ["Workload", "One operation", "leat", "Peer", "Target", *compilers, "Others"]
    padded = tabulate(rows, headers, tablefmt="github", disable_numparse=True)
    compact = re.sub(r"-{4,}", "---", re.sub(r" {2,}", " ", padded))
    settings = "".join(f"- {table.setting_text(run['setting'])}\n" for run in runs)
    return f"![Each workload's ratio and target](performance.svg)\n\n{compact}\n\n{settings}"


def draw(run: Run, path: Path) -> None:
    rows = [(result, each, each["ratio"]) for _, result, each in comparisons(run) if each["ratio"]]
    figure = Figure(figsize=(9, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for y, (_, each, ratio) in enumerate(rows):
        axes.barh(y, ratio["median"] - 1, left=1, color="#4c9be8" if each["met"] else "#f0a150")
        axes.plot([ratio["low"], ratio["high"]], [y, y], color="dimgray", linewidth=1)
        axes.plot(each["target_ratio"], y, marker="d", markersize=4, color="black")
    axes.set_yticks(
        range(len(rows)),
        [f"{table.label(r['name'], c)}: {x['median']:.2f}x {c['peer']}" for r, c, x in rows],
    )
    axes.set_ylim(len(rows), -1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Times as fast as the peer. Line: range. Diamond: target. Orange: missed.")
    axes.set_title(f"leat beside its peers, {run['setting']['compiler']}")
    # Text stays text, and the same results give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "leat"}):
        figure.savefig(path, metadata={"Date": None})


def main(paths: list[Path]) -> None:
    if not paths or not all(path.exists() for path in paths):
        sys.exit("There are no results to publish. Run ./dev bench first.")
    runs: list[Run] = [json.loads(path.read_text()) for path in paths]
    runs.sort(key=lambda run: run["setting"]["compiler"])
    page = DOCS / "performance.md"
    text, found = MARKED.subn(lambda marks: marks[1] + markdown(runs) + marks[2], page.read_text())
    if not found:
        sys.exit(f"{page} has lost the markers around its table.")
    page.write_text(text)
    draw(runs[0], DOCS / "performance.svg")
    (DOCS / "performance.json").write_text(json.dumps(runs) + "\n")
    print("Wrote docs/performance.md, docs/performance.svg and docs/performance.json")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
