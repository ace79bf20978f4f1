# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Writes between accelerators' memory, beside the same from RAM."""

from __future__ import annotations

from figures import Report
from guests import numbers, two_guests
from workloads import ACCELERATE

NAMES = [f"write, 1 MiB, between {what} (MiB/s)" for what in ("accelerators", "guests' RAM")]


def measure(report: Report) -> None:
    with two_guests("--accelerator") as lab:
        rounds = [numbers(line) for line in lab.pair(f"{ACCELERATE} speed")[1].splitlines()]
    for name, values in zip(NAMES, zip(*rounds)):
        report.add(name, values)
    report.want(NAMES[0], ">=", 0.9, NAMES[1])
