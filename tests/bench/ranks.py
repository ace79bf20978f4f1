# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Bandwidth across the cut of a lab that is split over two ranks, beside MPI's own."""

from __future__ import annotations

import subprocess

from figures import Report
from labs import PERFTEST_PORT, TOP, Lab, perftest_rows
from splits import MPIRUN, part_of, split

ACROSS = "write bandwidth across two ranks, 1 MiB (MiB/s)"
MPI = "MPI's own bandwidth between two ranks, 1 MiB (MiB/s)"


def measure(report: Report) -> None:
    stream = TOP / "build/mpi-stream"
    subprocess.run(["mpicc", "-O2", "-o", stream, TOP / "tests/bench/mpi/stream.c"], check=True)
    report.measure(MPI, lambda: float(subprocess.check_output([*MPIRUN, "-n", "2", stream])))

    lab = Lab("bench")
    far = part_of(lab, 1)
    command = "ib_write_bw -s 1048576 -n 3000 -u 20"

    def write() -> float:
        with far.start("node4", command):
            far.wait_for_port("node4", PERFTEST_PORT)
            return perftest_rows(lab.sh("node1", f"{command} node4"))[0][3]

    with split(lab, 2, "spine-leaf:4", "--vm", "node1", "--vm", "node4", "--sm", "native"):
        lab.sh("node1", "until ping -c 1 -W 1 node4; do sleep 0.2; done")
        report.measure(ACROSS, write)
    report.want(ACROSS, ">=", 0.3, MPI)
