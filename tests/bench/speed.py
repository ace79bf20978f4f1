# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""weft beside Soft-RoCE in the same two guests, and beside the host's memcpy."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

from figures import MIB, REPEATS, Part, progress, repeat, show
from labs import TOP, Lab, eventually, perftest_rows

# Soft-RoCE runs over the guests' virtio-net, which has jumbo frames and no switch in between.
# GID 1 is its IPv4 address. It is slow, so it gets fewer iterations for about as many seconds.
# Its transport runs in kernel threads, which a spinning perftest would starve but for "chrt".
DEVICES = {
    "weft": ("{} -d weft0", 100),
    "Soft-RoCE": ("chrt --idle 0 {} -d rxe0 -x 1 -m 4096", 1),
}


def perftest(lab: Lab, command: str, column: int) -> dict[str, float]:
    progress(command)
    return repeat(lambda: perftest_rows(lab.pair(f"{command} -F")[1])[0][column])


def measure_device(lab: Lab, form: str, scale: int) -> dict[str, dict[str, float]]:
    average, typical = 3, 4
    tests = {
        "write_mib_per_s": (f"ib_write_bw -s {MIB} -n {100 * scale} -t 8 -N", average),
        "read_latency_us": (f"ib_read_lat -s 8 -n {1000 * scale}", typical),
        "send_latency_us": ("ib_send_lat -s 8 -n 2000", typical),
    }
    return {key: perftest(lab, form.format(test), column) for key, (test, column) in tests.items()}


def memcpy_mib_per_s() -> float:
    return float(subprocess.check_output([TOP / "build/libexec/limits", str(MIB)])) / MIB


def idle_percent(lab: Lab) -> float:
    """Over a time that includes two of OpenSM's sweeps."""
    progress("the idle fabric")
    statistics_file = Path("/proc", str(lab.process("weft-fabric")), "schedstat")
    start, used = time.monotonic_ns(), int(statistics_file.read_text().split()[0])
    time.sleep(20)
    used = int(statistics_file.read_text().split()[0]) - used
    return 100 * used / (time.monotonic_ns() - start)


def start_soft_roce(lab: Lab, node: str) -> None:
    lab.sh(node, "modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0")
    eventually(lambda: "4096" in lab.sh(node, "ibv_devinfo -d rxe0 | grep active_mtu"), "rxe0")


def report(devices: dict[str, dict[str, dict[str, float]]], memcpy: dict[str, float]) -> None:
    weft, peer = devices.values()
    print(f"\nMedians of {REPEATS} runs, with their range. This is emulated time, not silicon's.\n")
    print(f"{'':28}{'weft':28}{'Soft-RoCE':28}weft is")
    for title, key, word in [
        ("ib_write_bw, 1 MiB (MiB/s)", "write_mib_per_s", "faster"),
        ("ib_read_lat, 8 B (µs)", "read_latency_us", "quicker"),
        ("ib_send_lat, 8 B (µs)", "send_latency_us", "quicker"),
    ]:
        ratio = weft[key]["median"] / peer[key]["median"]
        ratio = ratio if word == "faster" else 1 / ratio
        print(f"{title:28}{show(weft[key]):28}{show(peer[key]):28}{ratio:.1f} times {word}")
    share = weft["write_mib_per_s"]["median"] / memcpy["median"]
    print(f"\nThe host's memcpy, 1 MiB: {show(memcpy)} MiB/s; weft reaches {share:.0%} of it.")


def measure() -> Part:
    memcpy = repeat(memcpy_mib_per_s)
    start = time.monotonic()
    with Lab("bench").up() as lab:
        up_seconds = time.monotonic() - start
        idle = idle_percent(lab)
        for node in "node1", "node2":
            start_soft_roce(lab, node)
        devices = {name: measure_device(lab, *setup) for name, setup in DEVICES.items()}

    report(devices, memcpy)
    print(f"weft up took {up_seconds:.1f} s. The idle fabric used {idle:.3f}% of a core.")
    figures = {"memcpy_mib_per_s": memcpy, "up_s": up_seconds, "idle_percent": idle, **devices}

    weft, peer = ({key: each["median"] for key, each in d.items()} for d in devices.values())
    goals = {
        "ten times Soft-RoCE's bandwidth": weft["write_mib_per_s"] >= 10 * peer["write_mib_per_s"],
        "lower latencies": all(weft[key] < peer[key] for key in weft if key.endswith("_us")),
        "under 1% of a core when idle": idle < 1,
        "up within 45 s": up_seconds <= 45,
    }
    return Part(figures, goals)
