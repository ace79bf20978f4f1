# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures. One lab runs at a time: modules or a module's tests share one, or each has its own."""

import contextlib

import pytest

from kernels import kernel_complaints, leaks
from labs import SHARED, TOP, Lab


def pytest_addoption(parser):
    parser.addoption("--debug-kernel", action="store_true", help="for the labs that modules share")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: belongs to make test-long")
    config.addinivalue_line("markers", "debug_kernel: runs on the debug kernel too")
    config.addinivalue_line("markers", "debug_only: runs on nothing else")


def uses_the_usual_lab(item):
    return "module_lab" in item.fixturenames and not hasattr(item.module, "LAB_OPTIONS")


def pytest_collection_modifyitems(items):
    """The usual lab's modules come together, and one that breaks its HCAs last."""
    items.sort(key=lambda item: (uses_the_usual_lab(item), hasattr(item.module, "BREAKS_HCAS")))


@contextlib.contextmanager
def running(config, options, harmless=()):
    is_debug = config.getoption("--debug-kernel")
    if is_debug:
        options = ["debug" if str(each).endswith("latest") else each for each in options]
        options += ["--kernel", "debug"] + ["--memory", "3G"] * ("--memory" not in options)
    with Lab("test").up("--share", f"{TOP}:ro", *options) as lab:
        lab.harmless = harmless
        # What comes before the driver is about the emulated machine. Loading it taints the kernel.
        booting = kernel_complaints(lab, since="/weft: loading out-of-tree/")
        assert booting and all("taints kernel" in line for line in booting), booting
        yield lab
        if is_debug:
            assert leaks(lab, *(guest["name"] for guest in lab.status()["guests"])) == ""


@pytest.fixture(scope="session")
def usual_lab(request):
    """Two guests, with the newest kernel on the second, and a folder that they can write to."""
    SHARED.mkdir(exist_ok=True)
    with running(request.config, ["--kernel", "node2=latest", "--share", SHARED]) as lab:
        yield lab


@pytest.fixture(scope="module")
def module_lab(request):
    """The usual lab, unless the module has LAB_OPTIONS."""
    with contextlib.ExitStack() as stack:
        harmless = getattr(request.module, "HARMLESS", [])
        if options := getattr(request.module, "LAB_OPTIONS", None):
            lab = stack.enter_context(running(request.config, options, harmless))
        else:
            lab = request.getfixturevalue("usual_lab")
        lab.harmless = harmless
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


@pytest.fixture
def hostile_topology(tmp_path):
    """star:2, with descriptions that would be code in a page, a label or a terminal."""
    text = Lab("none").must("topology", "star:2").encode()
    text = text.replace(b"node1 HCA-1", b"node1 <img src=x onerror=alert(1)>")
    text = text.replace(b"node2 HCA-1", b"node2 \\n} 1 \x1b]0;x\x07 \xc2\x9b &amp;")
    (tmp_path / "hostile.txt").write_bytes(text)
    return tmp_path / "hostile.txt"
