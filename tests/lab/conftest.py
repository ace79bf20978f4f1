# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Fixtures. One lab runs at a time: the plug-in's, which tests share, or a test's own."""

import pytest

from kernels import kernel_complaints, leaks
from labs import SHARED, TOP, Lab

pytest_plugins = ["weft.pytest_plugin", "pytester"]

# Two guests, with the newest kernel on the second, and a folder that they can write to.
USUAL_OPTIONS = ["--kernel", "node2=latest", "--share", SHARED]


def pytest_addoption(parser):
    parser.addoption("--debug-kernel", action="store_true", help="for the labs that tests share")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: belongs to make test-long")
    config.addinivalue_line("markers", "debug_kernel: runs on the debug kernel too")
    config.addinivalue_line("markers", "debug_only: runs on nothing else")


def pytest_collection_modifyitems(config, items):
    """Marks each module with its lab. Those of the usual lab go last, ending with BREAKS_HCAS."""
    SHARED.mkdir(exist_ok=True)
    for module in {item.getparent(pytest.Module) for item in items}:
        options = getattr(module.obj, "LAB_OPTIONS", USUAL_OPTIONS)
        if config.getoption("--debug-kernel"):
            options = ["debug" if str(each).endswith("latest") else each for each in options]
            options += ["--kernel", "debug"] + ["--memory", "3G"] * ("--memory" not in options)
        module.add_marker(pytest.mark.lab("--share", f"{TOP}:ro", "--cores=off", *options))
    items.sort(
        key=lambda item: (
            "shared_lab" in item.fixturenames and not hasattr(item.module, "LAB_OPTIONS"),
            hasattr(item.module, "BREAKS_HCAS"),
        )
    )


@pytest.fixture(scope="session")
def lab_type(pytestconfig):
    is_debug = pytestconfig.getoption("--debug-kernel")

    class CheckedLab(Lab):
        def up(self, *options):
            super().up(*options)
            # Earlier lines are about the emulated machine. Loading the driver taints the kernel.
            booting = kernel_complaints(self, since="weft: loading out-of-tree")
            assert booting and all("taints kernel" in line for line in booting), booting
            self.was_broken, self.must_not_leak = False, is_debug
            return self

        def down(self):
            try:
                if self.__dict__.pop("must_not_leak", False):
                    assert leaks(self, *self.guests()) == ""
            finally:
                super().down()

    return CheckedLab


@pytest.fixture(scope="module", autouse=True)
def one_lab_at_a_time(request):
    """A module with a lab of its own ends it, since the next may start others."""
    shared = hasattr(request.module, "LAB_OPTIONS") and request.getfixturevalue("shared_lab")
    yield
    if shared:
        shared.end()


@pytest.fixture(scope="module", autouse=True)
def harmless(request):
    """It comes before the module's lab starts, since a kernel may say these as it boots."""
    Lab.harmless = getattr(request.module, "HARMLESS", [])


@pytest.fixture
def lab(lab, shared_lab):
    yield lab
    assert kernel_complaints(lab) == []


@pytest.fixture
def own_lab(request):
    """Not started. However the test leaves it, nothing of it may remain after "weft down"."""
    lab = Lab("own")
    failures = request.session.testsfailed
    yield lab
    if request.session.testsfailed > failures:
        print(*(lab.weft(command).stdout[-20_000:] for command in ("status", "logs")))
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


@pytest.fixture
def plain_podman(tmp_path, monkeypatch):
    """Settings that also work on a host with both versions of cgroups, or low limits of its own."""
    (tmp_path / "conf").write_text(
        '[containers]\ndefault_ulimits = []\n[engine]\nruntime = "runc"\n'
    )
    monkeypatch.setenv("CONTAINERS_CONF", str(tmp_path / "conf"))
