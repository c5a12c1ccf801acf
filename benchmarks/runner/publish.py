"""Rewrites the tables and the chart of docs/performance.md from the JSON of one run a compiler."""

import json
import re
import sys
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from tabulate import tabulate

from . import table
from .results import Comparison, Result, Run

DOCS = Path(__file__).resolve().parents[2] / "docs"
BACKENDS = ("io_uring", "epoll")


def markdown(rows: table.Rows) -> str:
    padded = tabulate(rows, "firstrow", tablefmt="github", disable_numparse=True)
    return re.sub(r"-{4,}", "---", re.sub(r" {2,}", " ", padded)) + "\n"


def verdict(result: Result, comparison: Comparison, with_range: bool) -> str:
    if comparison["limit"] is not None:
        text = table.cost(result, comparison["subject"])
    else:
        text = table.ratio(comparison) if with_range else table.ratio(comparison).split(" ")[0]
    return f"{text} **missed**" if comparison["met"] is False else text


def verdicts(run: Run, name: str, backend: str = "") -> str:
    """The workload's ratios in this run: all, or those of one backend."""
    return ", ".join(
        verdict(result, each, with_range=len(on(result, backend)) == 1)
        for result in run["results"]
        if result["name"] == name
        for each in on(result, backend)
    )


def on(result: Result, backend: str) -> list[Comparison]:
    return [each for each in result["comparisons"] if each["subject"].endswith(backend)]


def listed(texts: Iterable[str], separator: str = ", ") -> str:
    return separator.join(dict.fromkeys(text for text in texts if text))


def peer_table(runs: list[Run], results: list[Result], backends: tuple[str, ...]) -> str:
    """A line for each workload. Costs are those of the first run, and each run has its ratios."""
    columns = [(run, backend) for run in runs for backend in backends]
    headings = [listed([run["setting"]["compiler"], backend]) for run, backend in columns]
    rows = [["Workload", "One operation", "leat", "Peer", "Target", *headings, "Others"]]
    for result in results:
        comparisons = result["comparisons"]
        rows.append(
            [
                f"`{result['name']}`",
                result["title"],
                listed((table.cost(result, each["subject"]) for each in comparisons), " / "),
                listed(table.peer_cost(result, each) for each in comparisons),
                listed(table.target(result, each) for each in comparisons),
                *(verdicts(run, result["name"], backend) for run, backend in columns),
                table.others(result),
            ]
        )
    return markdown(rows)


def side_by_side(rows: table.Rows) -> table.Rows:
    """Halves the length of a narrow table."""
    heading, *body = rows
    half = (len(body) + 1) // 2
    pairs = zip_longest(body[:half], body[half:], fillvalue=[""] * len(heading))
    return [heading * 2, *(left + right for left, right in pairs)]


def sections(runs: list[Run]) -> dict[str, str]:
    """What goes between each pair of markers in the page."""
    results = table.results_in(runs[0], "peers")
    on_both = [result for result in results if all(on(result, each) for each in BACKENDS)]
    parts = [
        "![Each workload's ratio and target](performance.svg)\n",
        peer_table(runs, [result for result in results if result not in on_both], ("",)),
        peer_table(runs, on_both, BACKENDS),
        "".join(f"- {table.setting_text(run['setting'])}\n" for run in runs),
    ]
    return {
        "results": "\n".join(parts),
        "latency": markdown(table.latency_rows(runs[0])),
        "wide": markdown(side_by_side(table.wide_rows(runs[0]))),
    }


def draw(run: Run, path: Path) -> None:
    rows = [
        (result, each, each["ratio"])
        for result in table.results_in(run, "peers")
        for each in result["comparisons"]
        if each["ratio"]
    ]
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
    text = page.read_text()
    for name, content in sections(runs).items():
        before, begin, rest = text.partition(f"<!-- {name}: begin -->\n")
        _, end, after = rest.partition(f"<!-- {name}: end -->")
        if not end:
            sys.exit(f"{page} has lost the markers around its table of {name}.")
        text = before + begin + content + end + after
    page.write_text(text)
    draw(runs[0], DOCS / "performance.svg")
    (DOCS / "performance.json").write_text(json.dumps(runs) + "\n")
    print("Wrote docs/performance.md, docs/performance.svg and docs/performance.json")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
