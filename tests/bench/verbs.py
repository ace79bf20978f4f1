# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Verbs between two guests: weft beside Soft-RoCE, memcpy and a device that only echoes."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import REPEATS, Report
from firmware import memcpy_rate
from guests import (
    MILLIONS_PER_S, PERCENTILE_99_US, PROGRAMS, SOFT_ROCE, TYPICAL_US, WEFT, Device, numbers,
    start_soft_roce, two_guests,
)
from labs import TOP, Lab, eventually

MEMCPY = "memcpy, 1 MiB (MiB/s)"
POLLED = "polled echo (µs)"
TRAPPED = "trapped echo, both guests spinning (µs)"
TRAPPED_TAIL = "trapped echo, 99th percentile (µs)"
ECHO_FOLDER = "$(dirname $(grep -l 0x10f6 /sys/bus/pci/devices/*/device))"


@contextlib.contextmanager
def guests_with_echo() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "echo.sock")
        address = {"type": "unix", "path": f"/host{socket}"}
        device: dict[str, object] = {"driver": "vfio-user-pci", "socket": address}
        device["x-pci-device-id"] = 0x10F6  # so that weft's driver leaves it alone
        options = ["--share", folder, "--qemu-arg=-device", f"--qemu-arg={json.dumps(device)}"]
        with subprocess.Popen([TOP / "build/libexec/echo-device", socket]) as echo:
            try:
                eventually(socket.exists, "the echo device")
                with two_guests(TOP / "tests/bench/paths.toml", *options) as lab:
                    yield lab
            finally:
                echo.kill()


def echo(lab: Lab, kind: str) -> list[float]:
    return numbers(lab.sh("node1", f"{PROGRAMS}/echo {kind} 20000 {ECHO_FOLDER}"))


def trapped_echo(lab: Lab) -> list[float]:
    with lab.start("node2", "echo spinning; while :; do :; done") as spinner:
        assert spinner.read_line()
        return echo(lab, "trapped")


def measure_latencies(report: Report, lab: Lab, device: Device) -> None:
    """In turn with the echo, since the cost of a wake-up drifts with the host's other work."""

    def one_round() -> list[float]:
        figures = []
        for operation in "send", "write":
            row = device.perftest(lab, f"ib_{operation}_lat -s 8 -n {1000 + 100 * device.speed}")
            figures += [row[TYPICAL_US], row[PERCENTILE_99_US]]
        return figures + (trapped_echo(lab) if device is WEFT else [])

    names = [
        f"{device.name}: {operation}, 8 B{what} (µs)"
        for operation in ("send", "write") for what in ("", ", 99th percentile")
    ]
    names += [TRAPPED, TRAPPED_TAIL]
    report.measure_together(names, one_round, 7 if device is WEFT else REPEATS)


def measure_device(report: Report, lab: Lab, device: Device) -> None:
    name = device.name
    runs: dict[str, Callable[[], float]] = {
        f"{name}: write, 1 MiB (MiB/s)": lambda: device.bandwidth(lab, "write"),
        f"{name}: read, 1 MiB (MiB/s)": lambda: device.bandwidth(lab, "read"),
        f"{name}: read, 8 B (µs)": lambda: device.read_latency(lab),
        f"{name}: read, 8 B, 99th percentile (µs)": lambda: device.read_latency(
            lab, PERCENTILE_99_US
        ),
    }
    if device is WEFT:
        limits = {MEMCPY: memcpy_rate, POLLED: lambda: echo(lab, "polled")[0]}
        report.measure_in_turn(runs | limits, 7)
    else:
        report.measure_in_turn(runs, REPEATS)
    measure_latencies(report, lab, device)
    report.measure(f"{name}: writes, 8 B (M/s)", lambda: device.write_rate(lab))
    for what, verb in ("a connected QP (µs)", "connect"), ("registering 1 GiB (ms)", "register"):
        report.measure(f"{name}: {what}", lambda: float(lab.sh("node1", device.objects(verb))))


def compare_devices(report: Report) -> None:
    def want(what: str, bound: str, multiple: float, reference: str | None = None) -> None:
        report.want(f"weft: {what}", bound, multiple, reference or f"Soft-RoCE: {what}")

    for operation in "write", "read":
        want(f"{operation}, 1 MiB (MiB/s)", ">=", 0.85, MEMCPY)
        want(f"{operation}, 1 MiB (MiB/s)", ">=", 30)
    want("read, 8 B (µs)", "<=", 6, POLLED)
    want("read, 8 B, 99th percentile (µs)", "<=", 5, "weft: read, 8 B (µs)")
    want("read, 8 B (µs)", "<=", 1 / 50)
    for operation in "send", "write":
        want(f"{operation}, 8 B (µs)", "<=", 1.5, TRAPPED)
        want(f"{operation}, 8 B (µs)", "<=", 1 / 5)
        want(f"{operation}, 8 B, 99th percentile (µs)", "<=", 1)
        want(f"{operation}, 8 B, 99th percentile (µs)", "<=", 3, TRAPPED_TAIL)
    report.want("weft: writes, 8 B (M/s)", ">=", 2)
    want("writes, 8 B (M/s)", ">=", 50)
    want("a connected QP (µs)", "<=", 0.5)
    want("registering 1 GiB (ms)", "<=", 1)


def measure_long_path(report: Report, lab: Lab) -> None:
    far = dataclasses.replace(WEFT, device="weft1")
    one, five = "write through one switch (MiB/s)", "write through five switches (MiB/s)"
    report.measure_in_turn({one: lambda: WEFT.bandwidth(lab), five: lambda: far.bandwidth(lab)})
    report.want(five, ">=", 0.8, one)


def measure_busy_qps(report: Report, lab: Lab) -> None:
    def rate(qps: int) -> float:
        command = f"ib_write_bw -s 8 -q {qps} -t {512 if qps == 1 else 64} -l 64 -Q 64 -N"
        return WEFT.perftest(lab, f"{command} -n {2560000 // qps}")[MILLIONS_PER_S]

    def fairness(size: int) -> float:
        least, most = numbers(lab.sh("node1", WEFT.objects(f"share 1000 weft1 {size}")))
        return least / most

    one, many = "one busy QP, 8 B writes (M/s)", "1,000 busy QPs (M/s)"
    report.measure_in_turn({one: lambda: rate(1), many: lambda: rate(1000)})
    report.want(many, ">=", 0.7, one)
    for name, size in ("8 B", 8), ("64 KiB", 65536):
        shares = f"1,000 busy QPs, {name}: the least share over the greatest"
        report.measure(shares, lambda: fairness(size))
        report.want(shares, ">=", 0.9)


def measure_beside_a_busy_process(report: Report, lab: Lab) -> None:
    name = "weft beside a busy process"
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            report.measure_in_turn({
                f"{name}: write, 1 MiB (MiB/s)": lambda: WEFT.bandwidth(lab, "write"),
                f"{name}: read, 1 MiB (MiB/s)": lambda: WEFT.bandwidth(lab, "read"),
                f"{name}: read, 8 B (µs)": lambda: WEFT.perftest(
                    lab, "ib_read_lat -s 8 -n 10000"
                )[TYPICAL_US],
                f"{name}: writes, 8 B (M/s)": lambda: WEFT.write_rate(lab),
            }, REPEATS)
        finally:
            busy.kill()


def measure(report: Report) -> None:
    with guests_with_echo() as lab:
        niceness = os.getpriority(os.PRIO_PROCESS, lab.process("weft-fabric"))
        report.add("the fabric's nice value", [niceness])
        measure_device(report, lab, WEFT)
        measure_beside_a_busy_process(report, lab)
        measure_long_path(report, lab)
        measure_busy_qps(report, lab)
        start_soft_roce(lab)
        measure_device(report, lab, SOFT_ROCE)
    compare_devices(report)
