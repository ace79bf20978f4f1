# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The firmware with no guest, and the host's memcpy: what firmware.cpp measures."""

from __future__ import annotations

import json
import statistics
import subprocess
from typing import Any

from figures import MIB, Report
from labs import TOP, in_root


def run(pattern: str) -> dict[str, list[Any]]:
    """Each benchmark's repetitions, by its name."""
    options = ["format=json", "repetitions=5", "min_time=0.2s", f"filter={pattern}"]
    options.append("enable_random_interleaving=true")
    command = ["build/libexec/firmware-bench", *(f"--benchmark_{option}" for option in options)]
    runs: dict[str, list[Any]] = {}
    for each in json.loads(subprocess.check_output(in_root(*command, folder=TOP)))["benchmarks"]:
        if each["run_type"] == "iteration":
            runs.setdefault(each["run_name"].removesuffix("/iterations:1"), []).append(each)
    return runs


def memcpy_rate() -> float:
    rates = (each["bytes_per_second"] for each in run("copy")[f"copy/{MIB}"])
    return float(statistics.median(rates)) / MIB


def measure(report: Report) -> None:
    runs = run("writes|frugality|crc")

    def add(name: str, benchmark: str, key: str, scale: float = 1) -> str:
        report.add(name, (each[key] * scale for each in runs[benchmark]))
        return name

    report.want(add("firmware: 8 B write (µs)", "writes/1/8/1", "real_time", 1e-3), "<=", 0.5)
    rate = add("firmware: 8 B writes (M/s)", "writes/1/8/32", "items_per_second", 1e-6)
    report.want(rate, ">=", 10)
    for switches in 1, 5:
        name = f"firmware: 1 MiB writes, {switches} switch{'es' * (switches > 1)} (MiB/s)"
        add(name, f"writes/{switches}/{MIB}/4", "bytes_per_second", 1 / MIB)
    for what in "allocations", "system calls":
        counts = (each[what.replace(" ", "_")] for n in (0, 1) for each in runs[f"frugality/{n}"])
        report.add(f"firmware: {what}", [sum(counts)])
        report.want(f"firmware: {what}", "<=", 0)
    library = add("libdeflate's CRC-32 (MiB/s)", "library_crc", "bytes_per_second", 1 / MIB)
    for name, benchmark in ("ICRC", "invariant_crc"), ("VCRC", "variant_crc"):
        figure = add(f"{name} (MiB/s)", benchmark, "bytes_per_second", 1 / MIB)
        report.want(figure, ">=", 0.8, library)
