# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What weft sim costs in real time and memory, by the size of the fabric and of the workload."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import htsim
from figures import Report
from labs import WEFT, processes_of, program_among
from scale import peak_mib


@dataclass(frozen=True)
class Run:
    speed: float  # millions of packet-hops a second
    memory: float  # the most MiB that the fabric was seen to have had
    result: bytes


def simulate(hosts: int, size: str, *options: str, program: Path = WEFT) -> Run:
    topology = f"fat-tree:{hosts},levels=3,speed=NDR"
    return watch(topology, "permutation", "--bytes", size, *options, program=program)


def watch(*arguments: str, program: Path = WEFT) -> Run:
    command = [str(program), "sim", *arguments, "--json"]
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE) as run:
            fabric, memory = 0, 0.0
            while run.poll() is None:
                with contextlib.suppress(OSError, IndexError, StopIteration):
                    fabric = fabric or program_among(processes_of(f"sim-{run.pid}."), "weft-fabric")
                    memory = max(memory, peak_mib([fabric]))
                time.sleep(0.1)
            said = run.communicate()[1].decode()
        found = re.search(r"(\d+) packet-hops in ([\d.]+) s", said)
        assert run.returncode == 0 and found and memory, said
        output.seek(0)
        return Run(int(found[1]) / float(found[2]) / 1e6, memory, output.read())


def compare_with_htsim(report: Report, program: Path) -> None:
    ours, theirs = (f"{name}, the same permutation (M packet-hops/s)" for name in ("weft", "htsim"))
    with htsim.connection_matrix() as matrix:
        report.measure_in_turn({
            ours: lambda: watch(htsim.TOPOLOGY, str(matrix)).speed,
            theirs: lambda: htsim.simulate(program, matrix),
        }, 3)
    report.want(ours, ">=", 10, theirs)


def compare_with_older(report: Report, program: Path) -> None:
    ours, older = (f"{name}, 128 hosts, in turn (M packet-hops/s)" for name in ("weft", "older"))
    report.measure_in_turn({
        ours: lambda: simulate(128, "16M").speed,
        older: lambda: simulate(128, "16M", program=program).speed,
    })
    report.want(ours, ">=", 2, older)


def measure_a_training_step(report: Report) -> None:
    name = "weft sim --quick, a step of 70B on 1,024 GPUs"
    start = time.monotonic()
    memory = watch("rail:128,hcas=8,speed=NDR,oversubscription=1",
                   "training:llama2-70b,tp=8,pp=8,dp=16", "--quick").memory
    report.add(f"{name} (s)", [time.monotonic() - start])
    report.add(f"{name} (MiB)", [memory])
    report.want(f"{name} (s)", "<=", 120)
    report.want(f"{name} (MiB)", "<=", 4096)


def measure(report: Report) -> None:
    measure_a_training_step(report)
    for variable, compare in ("HTSIM", compare_with_htsim), ("OLDER", compare_with_older):
        if program := os.environ.get(variable):
            compare(report, Path(program).resolve())
        else:
            report.unmeasured.append(f"weft sim beside the program that {variable}= names")

    def name(what: str) -> str:
        return f"weft sim, {what} (M packet-hops/s)"

    small, longer = name("128 hosts, 16 MiB each"), name("128 hosts, 160 MiB each")
    short = name("128 hosts, 4 MiB each")
    middle, large = name("1,024 hosts, 4 MiB each"), name("10,000 hosts, 4 MiB each")
    report.measure_in_turn({
        small: lambda: simulate(128, "16M").speed,
        longer: lambda: simulate(128, "160M").speed,
        name("128 hosts, adaptive"): lambda: simulate(128, "16M", "--adaptive-routing", "0").speed,
        short: lambda: simulate(128, "4M").speed,
        middle: lambda: simulate(1024, "4M").speed,
    }, 3)
    one, two = (simulate(10_000, "4M", "--shards", shards) for shards in "12")
    assert one.result == two.result
    report.add(large, [one.speed])
    report.add(name("10,000 hosts on two cores"), [two.speed])
    report.add("weft sim, 10,000 hosts (MiB)", [max(one.memory, two.memory)])
    report.want(longer, ">=", 0.8, small)
    report.want(large, ">=", 0.5, short)
    report.want(name("10,000 hosts on two cores"), ">=", 1.6, large)
    report.want("weft sim, 10,000 hosts (MiB)", "<=", 4096)
