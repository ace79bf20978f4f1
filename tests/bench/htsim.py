# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""htsim's RoCE simulator beside weft sim, on one permutation in one file.

Both count a hop each time that a packet crosses a cable, acknowledgements included. htsim prints
no such count. But it acknowledges each packet, and its fat tree gives the length of each path.
"""

from __future__ import annotations

import contextlib
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HOSTS, HOSTS_OF_A_LEAF, HOSTS_OF_A_POD = 128, 4, 16
BYTES, MTU = 16 << 20, 4096
TOPOLOGY = f"fat-tree:{HOSTS},radix=8,levels=3,speed=NDR"


def permutation() -> list[tuple[int, int]]:
    order = random.Random(1).sample(range(HOSTS), HOSTS)
    return list(zip(order, order[1:] + order[:1]))


def cables_between(one: int, other: int) -> int:
    sizes = 1, HOSTS_OF_A_LEAF, HOSTS_OF_A_POD
    return 2 * sum(one // size != other // size for size in sizes)


@contextlib.contextmanager
def connection_matrix() -> Iterator[Path]:
    lines = [f"Nodes {HOSTS}", f"Connections {HOSTS}"]
    for number, (source, target) in enumerate(permutation(), 1):
        lines.append(f"{source}->{target} id {number} start 0 size {BYTES}")
    with tempfile.TemporaryDirectory() as folder:
        matrix = Path(folder, "permutation.cm")
        matrix.write_text("\n".join(lines) + "\n")
        yield matrix


def simulate(program: Path, matrix: Path) -> float:
    """Millions of packet-hops a second, without the setting up."""
    options = {"nodes": HOSTS, "tiers": 3, "tm": matrix, "linkspeed": 400_000, "mtu": MTU,
               "strat": "ecmp_host", "paths": 1, "q": 1000, "end": 1_000_000, "o": "log"}
    command = [str(word) for key, value in options.items() for word in (f"-{key}", value)]
    times, said = {}, []
    with subprocess.Popen(
        [program, *command], cwd=matrix.parent, stdout=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout
        for line in run.stdout:
            said.append(line)
            if line.startswith("Starting simulation"):
                times["start"] = time.monotonic()
            elif " finished at " in line:
                times["end"] = time.monotonic()
    text = "".join(said)
    counts = re.search(r"Rtx: (\d+)", text)
    assert run.returncode == 0 and counts and text.count(" finished at ") == HOSTS, text[-2000:]
    packets_of_a_flow = BYTES / MTU + int(counts[1]) / HOSTS
    hops = 2 * packets_of_a_flow * sum(cables_between(*pair) for pair in permutation())
    return hops / 1e6 / (times["end"] - times["start"])
