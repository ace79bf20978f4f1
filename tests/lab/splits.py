# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Labs that are split over ranks, all on this host."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Iterator

from labs import TIMEOUT, WEFT, Lab, eventually

# Shared memory and loopback only.
MPIRUN = (
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader "
    "--mca oob_tcp_if_include lo --mca plm isolated"
).split()


def part_of(lab: Lab, rank: int) -> Lab:
    return Lab(f"{lab.name}.{rank}" if rank else lab.name)


def rank_command(lab: Lab, *arguments: object) -> list[str]:
    return [f"{WEFT}-rank", "--lab", lab.name, "--accel", "tcg", *map(str, arguments)]


@contextlib.contextmanager
def split(lab: Lab, ranks: int, *options: object) -> Iterator[subprocess.Popen[str]]:
    """Gives mpirun, once the lab is ready."""
    command = rank_command(lab, *options, "--", "sh", "-c", "echo ready; exec sleep 1h")
    with subprocess.Popen(
        [*MPIRUN, "-n", str(ranks), *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        try:
            assert job.stdout and job.stdout.readline() == "ready\n", job.communicate()
            yield job
        finally:
            job.terminate()
            job.wait(TIMEOUT)
            eventually(lambda: lab.processes() == {}, "every part to end")
            for rank in range(ranks):
                part_of(lab, rank).must("down")
