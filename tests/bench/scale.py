# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Large fabrics: the same fat trees under the same OpenSM, on weft and on ibsim."""

from __future__ import annotations

import json
import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from figures import MIB, REPEATS, Figure, Part, progress, show, summarise
from labs import Lab, in_root, processes_of, program_among

# With how many runs of each; OpenSM alone takes over a minute on the last.
SIZES = {648: 5, 3456: REPEATS, 11664: 1}
LARGEST = 40_000
PATIENCE = 900

# ibsim's tables have fixed sizes. They are given no more room than the fabric needs.
ON_IBSIM = """
stdbuf -oL ibsim -s -n -N {nodes} -S {switches} -P {ports} -L {lids} fabric.txt >ibsim.out &
until grep -q 'simulator ready' ibsim.out; do sleep 0.005; done
OSM_CACHE_DIR=. OSM_TMP_DIR=. ibsim-run opensm -d 2 -f opensm.log >/dev/null 2>&1
"""

Run = dict[str, float]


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
        assert time.monotonic() < start + PATIENCE, f"{log} has no SUBNET UP"
        time.sleep(0.005)
    return time.monotonic() - start


def on_weft(folder: Path, _topology: Any) -> Run:
    """weft's CPU time has all of "weft up", which reads the file, and the keeper's too."""
    lab = Lab("bench")
    start, used = time.monotonic(), children_cpu_seconds()
    with lab.up(folder / "fabric.txt", "--vm", "none", "--no-wait"):
        used = children_cpu_seconds() - used
        seconds = wait_for_subnet(lab.folder() / "opensm/opensm.log", start)
        ours = [lab.process("weft-fabric"), lab.process("weft-keeper")]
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


def compare(hosts: int, runs: int) -> dict[str, dict[str, Figure]]:
    simulators: dict[str, Callable[[Path, Any], Run]] = {"weft": on_weft, "ibsim": on_ibsim}
    results: dict[str, list[Run]] = {name: [] for name in simulators}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fabric.txt").write_text(Lab("bench").must("topology", f"fat-tree:{hosts}"))
        topology = json.loads(Lab("bench").must("topology", "--json", f"fat-tree:{hosts}"))
        for _ in range(runs):
            for name, run in simulators.items():
                progress(f"{hosts} hosts on {name}")
                results[name].append(run(Path(folder), topology))
    return {
        name: {key: summarise(run[key] for run in each) for key in each[0]}
        for name, each in results.items()
    }


def walk_largest() -> dict[str, float]:
    progress(f"{LARGEST} hosts under ibnetdiscover")
    start = time.monotonic()
    with Lab("bench").up(f"fat-tree:{LARGEST}", "--vm", "none", "--sm", "none") as lab:
        loaded = time.monotonic()
        found = lab.must("mad", "--", "ibnetdiscover")
        walked = time.monotonic()
        peak = peak_mib([lab.process("weft-fabric"), lab.process("weft-keeper")])
    counts = lab.weft("topology", "--check", "-", input=found).stdout
    return {
        "load_s": loaded - start,
        "walk_s": walked - loaded,
        "peak_mib": peak,
        "found_all": counts == lab.must("topology", "--check", f"fat-tree:{LARGEST}"),
    }


def measure() -> Part:
    sizes = {hosts: compare(hosts, runs) for hosts, runs in SIZES.items()}
    largest = walk_largest()
    goals = {}
    print(f"\n{'fat tree':30}{'weft':28}{'ibsim':28}ratio")
    for hosts, sides in sizes.items():
        for title, key, most in [
            ("to SUBNET UP (s)", "up_s", 1),
            ("CPU (s)", "cpu_s", 0.5),
            ("memory (MiB)", "peak_mib", 2),
            ("OpenSM's CPU (s)", "opensm_cpu_s", None),
        ]:
            weft, ibsim = sides["weft"][key], sides["ibsim"][key]
            ratio = weft["median"] / ibsim["median"]
            print(f"{f'{hosts:,} hosts, {title}':30}{show(weft):28}{show(ibsim):28}{ratio:.2f}")
            if most:
                goals[f"{hosts:,} hosts, {title}: under {most} of ibsim's"] = ratio < most
    print(
        "\n{hosts:,} hosts load in {load_s:.1f} s, ibnetdiscover walks them in {walk_s:.1f} s, "
        "and the peak is {peak_mib:.0f} MiB.".format(hosts=LARGEST, **largest)
    )
    goals[f"{LARGEST:,} hosts within 1 GiB"] = largest["peak_mib"] < 1024
    goals[f"ibnetdiscover finds all {LARGEST:,}"] = bool(largest["found_all"])
    return Part({"fat_trees": sizes, "largest": largest}, goals)
