# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""How soon a lab is ready, and how fast bytes get into a guest and out of it."""

from __future__ import annotations

import filecmp
import os
import subprocess
import tempfile
from pathlib import Path

from figures import MIB, Report, seconds_for
from labs import TIMEOUT, Lab

SIZE = 256 * MIB


def measure_starts(report: Report) -> None:
    lab = Lab("bench")

    def start(*options: str) -> float:
        try:
            seconds = seconds_for(lambda: lab.must("up", "--accel", "tcg", *options))
            lab.sh("node1", "ping -c 1 -W 5 node2-ib")
            return seconds
        finally:
            lab.must("down")

    start()  # this one may make the template
    report.measure_in_turn(
        {"weft up (s)": start, "weft up --cold-boot (s)": lambda: start("--cold-boot")}
    )
    eight = [word for number in range(1, 9) for word in ("--vm", f"node{number}")]
    report.measure("weft up, 8 guests (s)", lambda: start("star:8", *eight))
    report.want("weft up (s)", "<=", 1 / 3, "weft up --cold-boot (s)")
    report.want("weft up, 8 guests (s)", "<=", 10)


def measure_streams(report: Report, lab: Lab, folder: Path) -> None:
    """The guest's file is in its root file system, as most users' are."""
    original, copy = folder / "original", folder / "copy"
    original.write_bytes(os.urandom(SIZE))

    def rate(*arguments: object, source: Path = original, sink: Path = Path(os.devnull)) -> float:
        with source.open("rb") as stdin, sink.open("wb") as stdout:
            command = lab.command(*arguments)
            return (
                SIZE
                / MIB
                / seconds_for(
                    lambda: subprocess.run(
                        command, stdin=stdin, stdout=stdout, check=True, timeout=TIMEOUT
                    )
                )
            )

    def check_copy() -> None:
        assert filecmp.cmp(original, copy, shallow=False)
        copy.unlink()

    def round_trips() -> list[float]:
        lab.sh("node2", "rm -f /tmp/file")
        rates = [rate("exec", "node2", "--", "sh", "-c", "cat >/dev/null")]
        rates.append(rate("cp", original, "node2:/tmp/file"))
        rates.append(
            rate("exec", "node2", "--", "cat", "/tmp/file", source=Path(os.devnull), sink=copy)
        )
        check_copy()
        rates.append(rate("cp", "node2:/tmp/file", copy))
        check_copy()
        return rates

    names = [f"weft {way} (MiB/s)" for way in ("exec, in", "cp, in", "exec, out", "cp, out")]
    report.measure_together(names, round_trips, 5)
    for name in names:
        report.want(name, ">=", 100)


def measure(report: Report) -> None:
    measure_starts(report)
    with Lab("bench").up() as lab, tempfile.TemporaryDirectory() as folder:
        measure_streams(report, lab, Path(folder))
