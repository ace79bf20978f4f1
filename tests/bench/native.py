# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Verbs between two native hosts, beside what process_vm_readv() and process_vm_writev() allow."""

from __future__ import annotations

from figures import Report, seconds_for
from guests import PROGRAMS, WEFT, numbers
from labs import TOP, Lab

COPIES = "two process_vm copies, 1 MiB (MiB/s)"
ONE_CALL = "one process_vm call, 8 B (µs)"
WRITE, READ = "native: write, 1 MiB (MiB/s)", "native: read, 1 MiB (MiB/s)"
SMALL_READ = "native: read, 8 B (µs)"
WAKES = "native: calls that wake the fabric, in a million writes"
OTHER_CALLS = "native: other system calls, in a million writes"
START = "weft up --native all (s)"


def count_system_calls(lab: Lab) -> list[float]:
    """The provider writes to its eventfd only if the doorbell page says that the fabric sleeps."""

    def count(writes: int) -> tuple[int, int]:
        lab.pair(f"strace -y -o /tmp/trace ib_write_bw -s 8 -N -F -n {writes}")
        calls = lab.sh("node2", "cat /tmp/trace").splitlines()
        wakes = sum(call.startswith("write(") and "[eventfd]" in call for call in calls)
        return wakes, len(calls) - wakes

    return [many - few for many, few in zip(count(1_001_000), count(1000))]


def measure_verbs(report: Report, lab: Lab) -> None:
    def one_round() -> list[float]:
        ours = [WEFT.bandwidth(lab, "write"), WEFT.bandwidth(lab, "read"), WEFT.read_latency(lab)]
        return ours + numbers(lab.sh("node1", f"{PROGRAMS}/process_vm"))

    report.measure_together([WRITE, READ, SMALL_READ, COPIES, ONE_CALL], one_round, 7)
    report.measure_together([WAKES, OTHER_CALLS], lambda: count_system_calls(lab))
    report.want(WRITE, ">=", 0.8, COPIES)
    report.want(SMALL_READ, "<=", 4, ONE_CALL)
    report.want(OTHER_CALLS, "<=", 0)


def measure(report: Report) -> None:
    lab = Lab("bench")

    def start(topology: str) -> float:
        try:
            seconds = seconds_for(lambda: lab.must("up", topology, "--native", "all"))
            lab.sh("node1", "ssh node2-ib true")
            return seconds
        finally:
            lab.must("down")

    report.measure(START, lambda: start("star:2"), 5)
    report.measure("weft up --native all, 64 hosts (s)", lambda: start("fat-tree:64"))
    report.want(START, "<=", 1)
    with lab.up("--native", "all", "--native-root", "guest", "--share", f"{TOP}:ro"):
        measure_verbs(report, lab)
