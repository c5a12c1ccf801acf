"""Results as text."""

from statistics import median

from tabulate import tabulate

from .model import Table
from .results import Comparison, Result, Run, Setting

Rows = list[list[str]]  # The first holds the headings.


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"


def cost(result: Result, entrant: str) -> str:
    value, unit = median(result["values"][entrant]), result["unit"]
    return f"{number(value / 1e9)} s" if value >= 1e8 else f"{number(value)} {unit}"


def spread(values: list[float]) -> str:
    """Half of the range, as a share of the median."""
    middle = median(values)
    return f"±{(max(values) - min(values)) / 2 / middle:.0%}" if middle else ""


def peer_cost(result: Result, comparison: Comparison) -> str:
    peer = comparison["peer"]
    return f"{peer} {cost(result, peer)}" if peer else ""


def ratio(comparison: Comparison) -> str:
    found = comparison["ratio"]
    return f"{found['median']:.2f}x ({found['low']:.2f}-{found['high']:.2f})" if found else ""


def target(result: Result, comparison: Comparison) -> str:
    if comparison["limit"] is not None:
        return f"≤ {comparison['limit']:g} {result['unit']}"
    return f"{comparison['target_ratio']:g}x"


def others(result: Result) -> str:
    """The entrants that no comparison shows, on the workload's first line."""
    shown = {name for each in result["comparisons"] for name in (each["subject"], each["peer"])}
    medians = {name: median(values) for name, values in result["values"].items()}
    names = sorted(medians.keys() - shown, key=medians.__getitem__)
    return ", ".join(f"{name} {number(medians[name])}" for name in names)


def label(name: str, comparison: Comparison) -> str:
    """The workload's name, with leat's backend where the row chooses one."""
    _, _, backend = comparison["subject"].partition("/")
    return f"{name}, {backend}" if backend else name


def setting_text(setting: Setting) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in setting["versions"].items())
    machine = f"{setting['cpu']}, {setting['cores']} cores, Linux {setting['linux']}"
    return f"{setting['compiler']} at -O3 on {machine}. {versions}."


def results_in(run: Run, table: Table) -> list[Result]:
    return [result for result in run["results"] if result["table"] == table]


def peer_rows(run: Run) -> Rows:
    return [["Workload", "leat", "", "Peer", "Ratio (range)", "Target", "", "Others"]] + [
        [
            label(result["name"], each),
            cost(result, each["subject"]),
            spread(result["values"][each["subject"]]),
            peer_cost(result, each),
            ratio(each),
            target(result, each),
            {True: "met", False: "MISSED", None: "no peer"}[each["met"]],
            "" if index else others(result),
        ]
        for result in results_in(run, "peers")
        for index, each in enumerate(result["comparisons"])
    ]


def growth(result: Result, comparison: Comparison) -> str:
    """The costs at the two sizes, and the second over the first."""
    found, smaller = comparison["ratio"], comparison["peer"]
    if not (found and smaller):
        return "failed"
    costs = (number(median(result["values"][name])) for name in (smaller, comparison["subject"]))
    factor = f"{1 / found['median']:.1f}x"
    return f"{' → '.join(costs)}, {factor if comparison['met'] else f'**{factor}**'}"


def wide_rows(run: Run) -> Rows:
    return [["Workload", "One operation, and the sizes", "ns, and growth"]] + [
        [
            f"`{result['name']}`",
            result["title"],
            " / ".join(growth(result, each) for each in result["comparisons"]),
        ]
        for result in results_in(run, "wide")
    ]


def latency_rows(run: Run) -> Rows:
    results = [result for result in results_in(run, "latency") if result["latencies"]]
    names = list(dict.fromkeys(name for result in results for name in result["latencies"]))
    rows = [["µs: p50 / p99 / p99.9, CPU", "Requests/s", *names]]
    for result in results:
        offered = max(each["rate"] for each in result["latencies"].values())
        cells = dict.fromkeys(names, "")
        for name, each in result["latencies"].items():
            times = " / ".join(f"{time / 1000:,.0f}" for time in each["percentiles_ns"])
            kept_up = each["rate"] > 0.95 * offered
            figures = times if kept_up else f"overloaded at {each['rate']:,.0f}/s"
            cells[name] = f"{figures}, {each['cpu_share']:.0%}"
        rows.append([f"`{result['name']}`", f"{offered:,.0f}", *cells.values()])
    return rows


def terminal_tables(run: Run) -> str:
    tables = [
        tabulate(rows, "firstrow", disable_numparse=True).replace("`", " ")
        for rows in (peer_rows(run), latency_rows(run), wide_rows(run))
        if len(rows) > 1
    ]
    return "\n\n".join([*tables, setting_text(run["setting"])])
