# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The two guests that weft and Soft-RoCE are measured in, and perftest between them."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from figures import MIB
from labs import BUILT_TESTS, TOP, Lab, eventually, perftest_rows

NODES = ("node1", "node2")
PROGRAMS = f"{BUILT_TESTS}/bench/programs"
MPI_SOURCE = shlex.quote(str(TOP / "tests/bench/mpi/times.c"))

# Columns of perftest's reports.
AVERAGE_MIB_PER_S, MILLIONS_PER_S = 3, 4
TYPICAL_US, PERCENTILE_99_US = 4, 7


@dataclass(frozen=True)
class Device:
    name: str
    device: str
    gid_index: int
    perftest_form: str
    speed: int  # a slow device gets fewer iterations, for about as many seconds

    def perftest(self, lab: Lab, command: str) -> list[float]:
        line = self.perftest_form.format(f"{command} -d {self.device} -F")
        return perftest_rows(lab.pair(line)[1])[0]

    def bandwidth(self, lab: Lab, operation: str = "write", seconds: int = 0) -> float:
        length = f"-D {seconds} -f 0" if seconds else f"-n {50 * self.speed}"
        command = f"ib_{operation}_bw -s {MIB} {length} -t 8 -N"
        return self.perftest(lab, command)[AVERAGE_MIB_PER_S]

    def read_latency(self, lab: Lab, column: int = TYPICAL_US) -> float:
        return self.perftest(lab, f"ib_read_lat -s 8 -n {1000 * self.speed}")[column]

    def write_rate(self, lab: Lab) -> float:
        command = f"ib_write_bw -s 8 -l 64 -Q 64 -t 512 -n {25600 * self.speed} -N"
        return self.perftest(lab, command)[MILLIONS_PER_S]

    def objects(self, arguments: str) -> str:
        return f"{PROGRAMS}/objects {self.device} {self.gid_index} {arguments}"


WEFT = Device("weft", "weft0", 0, "{}", 100)
# It runs over the guests' virtio-net, which has jumbo frames and no switch in between, and GID 1 is
# its IPv4 address. Its transport is kernel threads, which a spinning perftest would starve.
SOFT_ROCE = Device("Soft-RoCE", "rxe0", 1, "chrt --idle 0 {} -x 1 -m 4096", 1)


@contextlib.contextmanager
def two_guests(*options: object) -> Iterator[Lab]:
    with Lab("bench").up("--share", f"{TOP}:ro", *options) as lab:
        yield lab


def start_soft_roce(lab: Lab) -> None:
    for node in NODES:
        lab.sh(node, "modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0")
        eventually(lambda: "4096" in lab.sh(node, "ibv_devinfo -d rxe0 | grep active_mtu"), "rxe0")


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split()]
