# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What things cost while they do nothing: a lab, and QPs, contexts and hosts beside a busy pair."""

from __future__ import annotations

import collections
import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import MIB, REPEATS, Report, seconds_for
from guests import NODES, WEFT, two_guests
from labs import Lab

Samples = dict[tuple[str, str], list[float]]

# With the bound that a figure must keep to, as a multiple of the one without.
SPEEDS: dict[str, tuple[Callable[[Lab], float], str, float]] = {
    "write, 1 MiB (MiB/s)": (WEFT.bandwidth, ">=", 0.9),
    "read, 8 B (µs)": (WEFT.read_latency, "<=", 1.1),
    "writes, 8 B (M/s)": (WEFT.write_rate, ">=", 0.9),
}


def measure_lab(report: Report) -> None:
    lab = Lab("bench")

    def cpu_seconds() -> float:
        return int((fabric / "schedstat").read_text().split()[0]) / 1e9

    with contextlib.ExitStack() as cleanup:
        cleanup.callback(lab.must, "down")
        lab.must("up", "--accel", "tcg")
        report.measure(
            "weft exec (s)", lambda: seconds_for(lambda: lab.must("exec", "node1", "--", "true")), 9
        )
        fabric = Path("/proc", str(lab.process("weft-fabric")))
        used = cpu_seconds()
        elapsed = seconds_for(lambda: time.sleep(20))  # two of OpenSM's sweeps
        report.add("the idle fabric (% of a core)", [100 * (cpu_seconds() - used) / elapsed])
        # The rest of what it has mapped is the guests' memory.
        status = dict(line.split(":") for line in (fabric / "status").read_text().splitlines())
        own = sum(int(status[kind].split()[0]) for kind in ("RssAnon", "RssFile"))
        report.add("the idle fabric (MiB)", [own * 1024 / MIB])
    report.want("weft exec (s)", "<=", 0.3)
    report.want("the idle fabric (% of a core)", "<=", 1)
    report.want("the idle fabric (MiB)", "<=", 50)


@contextlib.contextmanager
def holding(lab: Lab, objects: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(lab.start(n, WEFT.objects(objects))) for n in NODES]
        for holder in holders:
            assert holder.read_line() == "ready\n"
        yield


def sample_speeds(samples: Samples, lab: Lab, beside: str) -> None:
    for _repeat in range(REPEATS):
        for what, (measure_one, _, _) in SPEEDS.items():
            samples[beside, what].append(measure_one(lab))


def measure_one_thread(report: Report, lab: Lab) -> None:
    def gigabits() -> float:
        hosts = [f"node{number}" for number in range(101, 10_000, 100)]
        flows = lab.json("traffic", "run", "permutation", *hosts, "--time", "2s")["flows"]
        return float(sum(flow["bytes"] * 8 / flow["seconds"] for flow in flows)) / 1e9

    report.measure("99 flows across five switches, in all (Gb/s)", gigabits)


def measure(report: Report) -> None:
    measure_lab(report)
    # In rounds, since the host's speed drifts by more than these figures may differ.
    samples: Samples = collections.defaultdict(list)
    for rounds_left in reversed(range(REPEATS)):
        with two_guests("--memory", "2G", "--sm", "native") as lab:
            with holding(lab, "contexts 100"):
                sample_speeds(samples, lab, "100 idle contexts")
            sample_speeds(samples, lab, "alone")
            with holding(lab, "qps 10000"):
                sample_speeds(samples, lab, "10,000 idle QPs")
        with two_guests("fat-tree:10002", "--memory", "2G") as lab:
            sample_speeds(samples, lab, "10,000 idle hosts")
            if rounds_left == 0:
                measure_one_thread(report, lab)
    for (beside, what), values in samples.items():
        report.add(f"{beside}: {what}", values)
    for beside, what in samples:
        if beside != "alone":
            report.want(f"{beside}: {what}", *SPEEDS[what][1:], f"alone: {what}")
