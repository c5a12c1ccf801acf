"""Results as text."""

from statistics import median

from tabulate import tabulate

from .results import Comparison, Result, Run, Setting


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"


def cost(result: Result, entrant: str) -> str:
    return f"{number(median(result['values'][entrant]))} {result['unit']}"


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


def terminal_table(run: Run) -> str:
    rows = [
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
        for result in run["results"]
        for index, each in enumerate(result["comparisons"])
    ]
    headers = ["Workload", "leat", "", "Peer", "Ratio (range)", "Target", "", "Others"]
    return f"{tabulate(rows, headers, disable_numparse=True)}\n\n{setting_text(run['setting'])}"
