# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures. One lab runs at a time: a module's tests share one, or each starts its own."""

import re

import pytest

from labs import TOP, Lab

ORDINARY = re.compile(
    # IPoIB says this on any device whenever connected mode is chosen.
    "will cause multicast packet drops"
    # An emulated CPU that the host does not run for a while draws these.
    "|hrtimer: interrupt took|clocksource|sched: |hogged CPU"
)


def pytest_configure(config):
    config.addinivalue_line("markers", "long: belongs to make test-long")


def kernel_complaints(lab, since="1"):
    """Every guest's warnings and worse since the last look, from the line that sed finds."""
    lines = []
    for guest in lab.status()["guests"]:
        script = f"dmesg -c --level=emerg,alert,crit,err,warn | sed -n '{since},$p'"
        lines += lab.sh(guest["name"], script).splitlines()
    return [line for line in lines if not ORDINARY.search(line)]


@pytest.fixture(scope="module")
def module_lab(request):
    """Two guests, with the newest kernel on the second, unless the module has LAB_OPTIONS."""
    options = getattr(request.module, "LAB_OPTIONS", ["--kernel", "node2=latest"])
    with Lab("test").up("--share", f"{TOP}:ro", *options) as lab:
        # What comes before the driver is about the emulated machine. Loading it taints the kernel.
        booting = kernel_complaints(lab, since="/weft: loading out-of-tree/")
        assert booting and all("taints kernel" in line for line in booting), booting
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
