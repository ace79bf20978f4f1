# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""make bench: runs the parts that are named, or all, and fails if a goal is missed."""

from __future__ import annotations

import dataclasses
import json
import subprocess
import sys

import accelerator
import applications
import dashboard
import firmware
import idleness
import native
import ranks
import rerouting
import scale
import simulation
import starting
import traffic
import training
import verbs
from figures import Report
from labs import TOP, in_root

PARTS = {
    "firmware": firmware.measure,
    "verbs": verbs.measure,
    "native": native.measure,
    "training": training.measure,
    "accelerator": accelerator.measure,
    "applications": applications.measure,
    "starting": starting.measure,
    "idleness": idleness.measure,
    "dashboard": dashboard.measure,
    "rerouting": rerouting.measure,
    "traffic": traffic.measure,
    "ranks": ranks.measure,
    "scale": scale.measure,
    "simulation": simulation.measure,
}


def main() -> None:
    names = sys.argv[1:] or list(PARTS)
    if not PARTS.keys() >= set(names):
        sys.exit(f"the parts are {', '.join(PARTS)}")
    report = Report()
    for name in names:
        PARTS[name](report)

    results = dataclasses.asdict(report)
    for goal, record in zip(report.goals, results["goals"]):
        record["met"] = goal.met
    (TOP / "build/bench.json").write_text(json.dumps(results, indent=2) + "\n")
    plot = ["python3", "tests/bench/plot.py", "build/bench.json", "build/bench.png"]
    subprocess.run(in_root(*plot, folder=TOP), check=True)

    print("\nMedians, with their range. This is emulated time, not silicon's.\n")
    for name, figure in report.figures.items():
        print(f"{name:64}{figure}")
    print()
    for goal in report.goals:
        print(f"{'met' if goal.met else 'MISSED':8}{goal}")
    for what in report.unmeasured:
        print(f"not measured: {what}")
    print("\nThese are also in build/bench.json and build/bench.png.")
    sys.exit(0 if all(goal.met for goal in report.goals) else 1)


if __name__ == "__main__":
    main()
