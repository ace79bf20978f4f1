# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Draws by how much each goal of a bench.json was met or missed.

usage: plot.py JSON PICTURE
"""

import json
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def margin_of(goal: dict[str, Any]) -> float:
    if goal["ratio"] == 0 or goal["multiple"] == 0:  # no ratio says by how much
        return 1 if goal["met"] else 0.1
    return float(goal["ratio"] / goal["multiple"]) ** (1 if goal["bound"] == ">=" else -1)


def main() -> None:
    goals = json.loads(Path(sys.argv[1]).read_text())["goals"]
    goals.reverse()
    margins = [margin_of(goal) for goal in goals]
    labels = [
        f"{goal['figure']} {goal['bound']} {goal['multiple']:.3g}"
        + (f" \N{MULTIPLICATION SIGN} {goal['reference']}" if goal["reference"] else "")
        for goal in goals
    ]
    figure = Figure(figsize=(13, 1.2 + 0.22 * len(goals)), layout="constrained")
    axes = figure.subplots()
    colours = ["steelblue" if goal["met"] else "firebrick" for goal in goals]
    bars = axes.barh(range(len(goals)), [margin - 1 for margin in margins], left=1, color=colours)
    axes.bar_label(bars, [f"{margin:.2f}" for margin in margins], padding=3, fontsize=8)
    axes.set_yticks(range(len(goals)), labels, fontsize=8)
    axes.set_xscale("log")
    axes.set_xlim(min(margins + [1]) / 1.5, max(margins + [1]) * 2)
    axes.set_ylim(-1, len(goals))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("times better than the goal, in emulated time")
    figure.savefig(sys.argv[2], dpi=100)


if __name__ == "__main__":
    main()
