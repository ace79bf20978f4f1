# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the parts of make bench share: repeated measurements, and the goals that they must meet."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

REPEATS = 3
MIB = 2**20


@dataclass(frozen=True)
class Figure:
    median: float
    min: float
    max: float

    def __str__(self) -> str:
        digits = 0 if self.median >= 100 else 2 if self.median >= 0.1 else 3
        spread = f" ({self.min:,.{digits}f} to {self.max:,.{digits}f})"
        return f"{self.median:,.{digits}f}" + (spread if self.min != self.max else "")


@dataclass(frozen=True)
class Goal:
    """That a figure is at least, or at most, a multiple of another or of 1."""

    figure: str
    bound: str
    multiple: float
    reference: str | None
    ratio: float

    @property
    def met(self) -> bool:
        return self.ratio >= self.multiple if self.bound == ">=" else self.ratio <= self.multiple

    def __str__(self) -> str:
        measure = f"{self.figure} / {self.reference}" if self.reference else self.figure
        return f"{measure}: {self.ratio:.3g}, for {self.bound} {self.multiple:.3g}"


@dataclass
class Report:
    figures: dict[str, Figure] = field(default_factory=dict)
    goals: list[Goal] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)

    def add(self, name: str, values: Iterable[float]) -> None:
        measured = list(values)
        self.figures[name] = Figure(statistics.median(measured), min(measured), max(measured))
        progress(f"{name}: {self.figures[name]}")

    def measure(self, name: str, run: Callable[[], float], repeats: int = REPEATS) -> None:
        self.add(name, (run() for _ in range(repeats)))

    def measure_together(
        self, names: Sequence[str], run: Callable[[], Sequence[float]], repeats: int = REPEATS
    ) -> None:
        for name, values in zip(names, zip(*(run() for _ in range(repeats)))):
            self.add(name, values)

    def measure_in_turn(self, runs: dict[str, Callable[[], float]], repeats: int = 5) -> None:
        """For figures that are close, so that the host's moods fall on them alike."""
        rounds = [[run() for run in runs.values()] for _ in range(repeats)]
        for name, values in zip(runs, zip(*rounds)):
            self.add(name, values)

    def want(self, figure: str, bound: str, multiple: float, reference: str | None = None) -> None:
        ratio = self.figures[figure].median / (self.figures[reference].median if reference else 1)
        self.goals.append(Goal(figure, bound, multiple, reference, ratio))


def seconds_for(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)
