# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Large fabrics: the same fat trees under the same OpenSM, on weft and on ibsim."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from figures import MIB, REPEATS, Report
from labs import Lab, in_root, processes_of, program_among, records_of

# With how many runs of each.
SIZES = {648: 9, 3456: REPEATS, 11664: REPEATS}
LARGEST = 40_000
TIMEOUT = 900

# ibsim's tables have fixed sizes. They are given no more room than the fabric needs.
ON_IBSIM = """
stdbuf -oL ibsim -s -n -N {nodes} -S {switches} -P {ports} -L {lids} fabric.txt >ibsim.out &
until grep -q 'simulator ready' ibsim.out; do sleep 0.005; done
OSM_CACHE_DIR=. OSM_TMP_DIR=. ibsim-run opensm -d 2 -f opensm.log >/dev/null 2>&1
"""

Run = dict[str, float]

# With the most that weft may take, as a multiple of what ibsim does.
MEASURES = {
    "up_s": ("to SUBNET UP (s)", 1),
    "cpu_s": ("CPU (s)", 0.5),
    "peak_mib": ("memory (MiB)", 2),
    "opensm_cpu_s": ("OpenSM's CPU (s)", None),
}


def cpu_seconds(processes: Iterable[int]) -> float:
    threads = (task for pid in processes for task in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in threads) / 1e9


def peak_mib(processes: Iterable[int]) -> float:
    texts = (Path(f"/proc/{pid}/status").read_text() for pid in processes)
    return sum(int(text.split("VmHWM:")[1].split()[0]) for text in texts) * 1024 / MIB


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wait_for_subnet(log: Path, start: float) -> float:
    while not log.exists() or "SUBNET UP" not in log.read_text():
        assert time.monotonic() < start + TIMEOUT, f"{log} has no SUBNET UP"
        time.sleep(0.005)
    return time.monotonic() - start


def on_weft(folder: Path, _topology: Any) -> Run:
    """weft's CPU time has all of "weft up", which reads the file, and the supervisor's too."""
    lab = Lab("bench")
    start, used = time.monotonic(), children_cpu_seconds()
    with lab.up(folder / "fabric.txt", "--vm", "none", "--no-wait"):
        used = children_cpu_seconds() - used
        seconds = wait_for_subnet(lab.folder() / "logs/@opensm", start)
        ours = [lab.process("weft-fabric"), lab.process("weft-superv")]
        return {
            "up_s": seconds,
            "cpu_s": used + cpu_seconds(ours),
            "peak_mib": peak_mib(ours),
            "opensm_cpu_s": cpu_seconds([lab.process("opensm")]),
        }


def on_ibsim(folder: Path, topology: Any) -> Run:
    nodes = topology["switches"] + topology["hosts"]
    script = ON_IBSIM.format(
        nodes=len(nodes) + 1,
        switches=len(topology["switches"]) + 1,
        ports=sum(node["ports"] + 1 for node in nodes),
        lids=(len(nodes) // 64 + 2) * 64,
    )
    with tempfile.TemporaryDirectory() as work:
        os.link(folder / "fabric.txt", Path(work, "fabric.txt"))
        start = time.monotonic()
        with subprocess.Popen(in_root("sh", "-c", script, folder=Path(work))):
            try:
                seconds = wait_for_subnet(Path(work, "opensm.log"), start)
                ibsim, opensm = (
                    program_among(processes_of(work), name) for name in ("ibsim\n", "opensm")
                )
                return {
                    "up_s": seconds,
                    "cpu_s": cpu_seconds([ibsim]),
                    "peak_mib": peak_mib([ibsim]),
                    "opensm_cpu_s": cpu_seconds([opensm]),
                }
            finally:
                for pid in processes_of(work):
                    os.kill(pid, signal.SIGKILL)


def compare(report: Report, hosts: int, runs: int) -> None:
    simulators: dict[str, Callable[[Path, Any], Run]] = {"weft": on_weft, "ibsim": on_ibsim}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fabric.txt").write_text(Lab("bench").must("topology", f"fat-tree:{hosts}"))
        topology = Lab("bench").json("topology", f"fat-tree:{hosts}")
        rounds = [
            {name: run(Path(folder), topology) for name, run in simulators.items()}
            for _ in range(runs)
        ]
    for key, (title, most) in MEASURES.items():
        what = f"{hosts:,} hosts, {title}"
        for name in simulators:
            report.add(f"{name}: {what}", (each[name][key] for each in rounds))
        if most:
            report.want(f"weft: {what}", "<=", most, f"ibsim: {what}")


def walk_largest(report: Report) -> None:
    name = f"weft: {LARGEST:,} hosts"
    start = time.monotonic()
    with Lab("bench").up(f"fat-tree:{LARGEST}", "--vm", "none", "--sm", "none") as lab:
        report.add(f"{name}, loading (s)", [time.monotonic() - start])
        start = time.monotonic()
        found = lab.must("mad", "--", "ibnetdiscover")
        report.add(f"{name}, ibnetdiscover (s)", [time.monotonic() - start])
        ours = [lab.process("weft-fabric"), lab.process("weft-superv")]
        report.add(f"{name}, memory (MiB)", [peak_mib(ours)])
    missed = set(records_of(lab.must("topology", f"fat-tree:{LARGEST}"))) - set(records_of(found))
    report.add(f"{name}, nodes that ibnetdiscover got wrong", [len(missed)])
    report.want(f"{name}, memory (MiB)", "<=", 1024)
    report.want(f"{name}, nodes that ibnetdiscover got wrong", "<=", 0)


def measure(report: Report) -> None:
    for hosts, runs in SIZES.items():
        compare(report, hosts, runs)
    walk_largest(report)
