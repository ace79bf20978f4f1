# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fabrics with no guests: flows on two cores, the memory of many flows, and idle faults."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from figures import Report
from labs import Lab
from scale import peak_mib

# None of these matches a write from node1 to node100, though most are on its path.
IDLE_FAULTS = [
    "loss node100 opcode=atomic",
    "loss node1 opcode=read",
    "delay node1 time=1ms lane=5",
    "loss node100 qp={number}",
    "duplicate node7",
]


def gigabits(lab: Lab, *hosts: str) -> float:
    flows = lab.json("traffic", "run", "pairs", *hosts, "--time", "1s")["flows"]
    assert all(flow["state"] == "stopped" for flow in flows)
    return float(sum(flow["bytes"] * 8 / flow["seconds"] for flow in flows)) / 1e9


def measure_shards(report: Report) -> None:
    def in_shards(shards: int, *hosts: str) -> float:
        with Lab("bench").up("spine-leaf:4,leaves=2", "--vm", "none", "--shards", shards) as lab:
            return gigabits(lab, *hosts)

    one, two = "two flows on one core (Gb/s)", "two flows on two cores (Gb/s)"
    hosts = "node1", "node2", "node3", "node4"
    report.measure_in_turn({
        one: lambda: in_shards(1, *hosts),
        two: lambda: in_shards(2, *hosts),
        "one flow within a shard (Gb/s)": lambda: in_shards(1, "node1", "node3"),
        "one flow between two shards (Gb/s)": lambda: in_shards(2, "node1", "node3"),
    })
    report.want(two, ">=", 1.7, one)


def measure_faults(report: Report, lab: Lab) -> None:
    def beside(scenario: Path) -> float:
        lab.must("fault", "add", "--scenario", scenario)
        speed = gigabits(lab, "node1", "node100")
        lab.must("fault", "clear")
        return speed

    alone, crowded = "a flow with no faults (Gb/s)", "a flow beside 10,000 faults (Gb/s)"
    with tempfile.TemporaryDirectory() as folder:
        faults = [
            form.format(number=number) for number in range(9000, 11000) for form in IDLE_FAULTS
        ]
        scenario = Path(folder, "faults.toml")
        scenario.write_text(f"version = 1\nfaults = {json.dumps(faults, indent=0)}\n")
        report.measure_in_turn({
            alone: lambda: gigabits(lab, "node1", "node100"), crowded: lambda: beside(scenario)
        }, 7)
    report.want(crowded, ">=", 0.9, alone)


def measure(report: Report) -> None:
    measure_shards(report)
    memory = "all-to-all among 128 hosts (MiB)"
    with Lab("bench").up("fat-tree:128", "--vm", "none") as lab:
        measure_faults(report, lab)
    with Lab("bench").up("fat-tree:128", "--vm", "none") as lab:
        lab.must("traffic", "run", "all-to-all", "--bytes", "1M")
        report.add(memory, [peak_mib([lab.process("weft-fabric")])])
    report.want(memory, "<=", 256)
