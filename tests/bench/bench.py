# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""make bench: runs the parts that are named, or all, and fails if a goal is missed."""

from __future__ import annotations

import json
import sys

import scale
import speed
from labs import TOP

PARTS = {"speed": speed.measure, "scale": scale.measure}


def main() -> None:
    names = sys.argv[1:] or list(PARTS)
    if not PARTS.keys() >= set(names):
        sys.exit(f"the parts are {' and '.join(PARTS)}")
    parts = {name: PARTS[name]() for name in names}
    figures = {name: part.figures for name, part in parts.items()}
    (TOP / "build/bench.json").write_text(json.dumps(figures, indent=2) + "\n")
    goals = {goal: met for part in parts.values() for goal, met in part.goals.items()}
    print()
    for goal, met in goals.items():
        print(f"{'met' if met else 'MISSED':8}{goal}")
    sys.exit(0 if all(goals.values()) else 1)


if __name__ == "__main__":
    main()
