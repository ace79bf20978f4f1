# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What guests' kernels have to complain of."""

from __future__ import annotations

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

from labs import Lab

ORDINARY = re.compile(
    # IPoIB says this on any device whenever connected mode is chosen.
    "will cause multicast packet drops"
    # An emulated CPU that the host does not run for a while draws these.
    "|hrtimer: interrupt took|clocksource|sched: |hogged CPU"
    # IPoIB says this on any device when completions keep coming as its poll ends.
    "|Budget exhausted after napi rescheduled"
    # And this when a join ends as its interface goes down, which "interfaces hasten" can cause.
    "|ipoib_mcast_join_finish:dev_queue_xmit failed to re-queue packet, ret:2"
)
# What the driver and the core rightly say when an HCA fails.
OF_A_FAILURE = re.compile(
    r"weft \S+: (a fatal error|no answer to command)|infiniband weft\d|taints kernel"
    # The root port's report of a PCIe error.
    r"|pcieport \S+: +(PCIe Bus Error|device \[|\[ ?\d+\] |AER: )"
)
# Their clients speak when timers of their own run out, which may be during any later test. IPoIB
# says "timing out" only if the driver has failed to flush its requests.
AFTERMATH = re.compile(r"ib\d+: (?!.*timing out)|nvme")


def leaks(lab: Lab, *nodes: str) -> str:
    """An object is reported only by the second scan that finds it, and if it is 5 s old.

    lockdep turns itself off when it runs out of room, so this also checks that it is still on.
    """
    script = """mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
        grep -q 'debug_locks: *1' /proc/lockdep_stats
        cd /sys/kernel/debug; sleep 6; echo scan >kmemleak; echo scan >kmemleak; cat kmemleak"""
    with ThreadPoolExecutor() as pool:
        return "".join(pool.map(lambda node: lab.sh(node, script), nodes))


def kernel_complaints(lab: Lab, since: str = "") -> list[str]:
    """Every guest's warnings and worse since the last look, from the first line with `since`."""
    command = ["dmesg", "-c", "--level=emerg,alert,crit,err,warn"]
    guests = [each["name"] for each in lab.call("GET", "lab")["guests"] if not each["native"]]
    lines: list[str] = []
    for result in lab.run_all(command, guests):
        lines += itertools.dropwhile(lambda line: since not in line, result.stdout.splitlines())
    allowed = [ORDINARY.pattern, *lab.harmless] + [AFTERMATH.pattern] * lab.was_broken
    return [line for line in lines if not re.search("|".join(allowed), line)]


def failure_messages(lab: Lab) -> str:
    """The same, after something has been broken on purpose. Only such messages may be there."""
    lab.was_broken = True
    lines = kernel_complaints(lab)
    assert [line for line in lines if not OF_A_FAILURE.search(line)] == []
    return "\n".join(lines)
