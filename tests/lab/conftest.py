# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures. One lab runs at a time: a module's tests share one, or each starts its own."""

import re

import pytest

from labs import TOP, Lab

# What an emulated machine, its clocks and any unsigned module draw.
ORDINARY_AT_BOOT = re.compile(r"taint|ACPI|amd_pstate|(?i:tsc|clock|hpet|apic)|PIT|CPU|x86/")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: belongs to make test-long")


def kernel_complaints(lab):
    """Warnings and worse since the last look, from every guest."""
    lines = []
    for guest in lab.status()["guests"]:
        lines += lab.sh(guest["name"], "dmesg -c --level=emerg,alert,crit,err,warn").splitlines()
    # IPoIB says this on any device whenever connected mode is chosen.
    # And an emulated CPU that the host does not run for a while draws the other.
    ordinary = re.compile("will cause multicast packet drops|hrtimer: interrupt took|clocksource")
    return [line for line in lines if not ordinary.search(line)]


@pytest.fixture(scope="module")
def module_lab(request):
    """Two guests, with the newest kernel on the second, unless the module has LAB_OPTIONS."""
    options = getattr(request.module, "LAB_OPTIONS", ["--kernel", "node2=latest"])
    with Lab("test").up("--share", f"{TOP}:ro", *options) as lab:
        assert [line for line in kernel_complaints(lab) if not ORDINARY_AT_BOOT.search(line)] == []
        yield lab


@pytest.fixture
def lab(module_lab):
    yield module_lab
    assert kernel_complaints(module_lab) == []


@pytest.fixture
def own_lab():
    """Not started. However the test leaves it, nothing of it may remain after "weft down"."""
    lab = Lab("own")
    yield lab
    lab.must("down")
    assert lab.processes() == {}
