# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the parts of make bench share: repeated measurements, and how they are shown."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

REPEATS = 3
MIB = 2**20

Figure = dict[str, float]


class Part(NamedTuple):
    figures: dict[str, Any]
    goals: dict[str, bool]


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def summarise(measured: Iterable[float]) -> Figure:
    values = list(measured)
    return {"median": statistics.median(values), "min": min(values), "max": max(values)}


def repeat(measure: Callable[[], float]) -> Figure:
    return summarise(measure() for _ in range(REPEATS))


def show(figure: Figure) -> str:
    digits = 0 if figure["median"] >= 100 else 2
    return "{median:,.{0}f} ({min:,.{0}f} to {max:,.{0}f})".format(digits, **figure)
