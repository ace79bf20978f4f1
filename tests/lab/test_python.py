# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The Python package as a project gets it, and its pytest plug-in."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from labs import TOP, WEFT, decode, in_root, layer_root, processes_of

CACHE = str(Path(layer_root()).parents[2])
SUITE = """
import pytest
pytestmark = pytest.mark.lab("star:2", "--vm", "node1", "--memory", "384M")

def test_crashes(lab):
    lab.fault("loss node2")
    lab.start("node1", "echo serving; sleep 1001").read_line()
    lab.run("node1", "smpquery -D nodeinfo 0,1; kill -SEGV $$")

def test_finds_none_of_that(lab):
    assert lab.call("GET", "faults")["faults"] == []
    assert lab.run("node1", "pgrep -x sleep || ls /var/crash").stdout == ""
"""
PANIC = """
def test_panics(lab):
    lab.run("node1", "echo c >/proc/sysrq-trigger")

def test_gets_a_new_lab(lab):
    assert lab.port("node1")["state"] == "Active"
"""


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    monkeypatch.setenv("PATH", f"{WEFT.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(TOP / "libraries/python"))
    monkeypatch.setenv("WEFT_CACHE", CACHE)  # pytester changes HOME
    yield lambda: pytester.runpytest_subprocess("-p", "weft.pytest_plugin", "-W", "error")
    assert processes_of("weft-supervisor pytest-") == {}


def test_the_example_suite(pytester, run_pytest):
    shutil.copytree(TOP / "examples/project", pytester.path, dirs_exist_ok=True)
    run_pytest().assert_outcomes(passed=1)
    assert not (pytester.path / "weft-failures").exists()


def test_a_failure_keeps_logs_captures_and_cores_and_spoils_no_other_test(pytester, run_pytest):
    pytester.makepyfile(test_it=SUITE)
    run_pytest().assert_outcomes(failed=1, passed=1)
    (kept,) = (pytester.path / "weft-failures").iterdir()
    logs = (kept / "logs.txt").read_text()
    assert "==> node1 console <==" in logs and "\nserving\n" in logs
    assert decode(kept / "node1-1.pcap", "infiniband.lrh.dlid")
    assert [core.read_bytes()[:4] for core in kept.glob("node1.sh.*.core")] == [b"\x7fELF"]
    assert "loss node2" in str(json.loads((kept / "events.json").read_text()))


@pytest.mark.long
def test_a_panic_fails_one_test(pytester, run_pytest):
    pytester.makepyfile(test_it=SUITE.partition("def ")[0] + PANIC)
    result = run_pytest()
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["*Panic: node1's kernel panicked*"])
    (kept,) = (pytester.path / "weft-failures").iterdir()
    assert "Kernel panic" in (kept / "logs.txt").read_text()


def test_the_wheel_has_the_package_and_its_plug_in_and_nothing_else(tmp_path):
    subprocess.run(["make", "-s", "-C", TOP, "wheel"], check=True)
    release = subprocess.check_output([WEFT, "--version"], text=True).split()[1]
    wheel = shutil.copy(TOP / f"build/weft-{release}-py3-none-any.whl", tmp_path)
    script = f"""python3 -m pip install -q --no-index --no-cache-dir --target site {wheel}
        PYTHONPATH=site python3 -m pytest --fixtures"""
    fixtures = subprocess.check_output(in_root("sh", "-ec", script, folder=tmp_path), text=True)
    assert "\nmodule_lab " in fixtures
    installed = {file.name for file in (tmp_path / "site/weft").iterdir()}
    assert installed ^ set(os.listdir(TOP / "libraries/python/weft")) <= {"__pycache__"}
