# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Drives weft's labs. Documentation/guides/testing.rst is the manual."""

from weft.api import Error, LabFailed, Panic, Timeout, UsageError
from weft.lab import Event, Fault, Lab
from weft.process import CommandFailed, Process, Result

__all__ = [
    "CommandFailed",
    "Error",
    "Event",
    "Fault",
    "Lab",
    "LabFailed",
    "Panic",
    "Process",
    "Result",
    "Timeout",
    "UsageError",
]
