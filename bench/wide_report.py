"""The table and the plot of wide.py. As a program, it draws several runs' JSON side by side."""

import argparse
import json
from pathlib import Path
from typing import Any

OURS = ["Python", "C++", "Command", "Limit"]


def best_peer(result: Any) -> float:
    times = result["seconds"]
    return min((times[name] for name in times if name not in OURS), default=float("nan"))


def table_head(peers: list[str]) -> str:
    names = ["Milliseconds", *OURS, *peers, "Ratio"]
    return f"| {' | '.join(names)} |\n{'|---' * len(names)}|"


def row(result: Any, peers: list[str]) -> str:
    def cell(name: str) -> str:
        if name not in result["seconds"]:
            return "fails" if name in result["failed"] else ""
        milliseconds = 1000 * result["seconds"][name]
        return f"{milliseconds:,.{0 if milliseconds >= 20 else 1}f}"

    ratio = best_peer(result) / result["seconds"]["Python"]
    return f"| {' | '.join([result['case'], *map(cell, OURS + peers), f'{ratio:.2f}x'])} |"


def plot(runs: dict[str, list[Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    rows = max(map(len, runs.values()))
    figure = Figure(figsize=(3 + 3.5 * len(runs), 1.2 + 0.2 * rows), layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, (title, results) in zip(panels, runs.items(), strict=True):
        names = [result["case"] for result in results]
        ratios, limits = (
            [best_peer(result) / result["seconds"][ours] for result in results]
            for ours in ("Python", "Limit")
        )
        colors = ["tab:red" if ratio < 1 else "tab:blue" for ratio in ratios]
        axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colors)
        axes.plot(limits, names, "k|", label="Decoding alone")
        axes.axvline(2, color="grey", linestyle=":")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}x" if x >= 1 else f"1/{1 / x:g}")
        axes.set(title=title, xlabel="Speed over the best peer's", ylim=(rows - 0.4, -0.6))
        axes.tick_params(axis="y", labelsize=8)
    panels[-1].legend(fontsize=8)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("runs", type=Path, nargs="+", help="each file's name is its title")
    given = parser.parse_args()
    plot({run.stem: json.loads(run.read_text()) for run in given.runs}, given.picture)
