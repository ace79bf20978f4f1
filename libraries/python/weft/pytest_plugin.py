# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The fixtures "lab" and "module_lab". One lab runs at a time, and tests share it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from weft import Error, Lab

# Together they keep a capture under 30 MB, and 256 bytes hold any packet's headers.
CAPTURE_LIMITS = {"count": 100_000, "snap_length": 256}

_has_failed = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("weft")
    group.addoption("--weft-lab", metavar="NAME", help="use this running lab, and start none")
    group.addoption(
        "--weft-keep",
        metavar="DIR",
        default="weft-failures",
        help="where a failed test's logs, captures and cores go (default: weft-failures)",
    )
    parser.addini("weft_options", 'arguments of "weft up", for tests that have no mark "lab"')


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", 'lab(*arguments): those of "weft up", for this test\'s lab')


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed:
        item.stash[_has_failed] = True
        fixtures = getattr(item, "funcargs", {})
        if report.when == "setup" and "module_lab" in fixtures and "lab" not in fixtures:
            _keep(fixtures["module_lab"], _folder_for(item))


class SharedLab:
    """The lab that is running, if any."""

    def __init__(self, config: pytest.Config, lab_type: type[Lab]) -> None:
        self._config = config
        self._is_ours = not config.getoption("--weft-lab")
        self.is_used = not self._is_ours  # whether it needs a reset before the next test
        self._lab = lab_type(config.getoption("--weft-lab") or f"pytest-{os.getpid()}")
        self._options: list[str] | None = None

    def get(self, mark: pytest.Mark | None) -> Lab:
        """Returns the lab, reset if a test used it; restarted if that fails or options differ."""
        usual = shlex.split(self._config.getini("weft_options"))
        options = [str(each) for each in mark.args] if mark else usual
        if self._is_ours and options != self._options:
            self._replace(options)
        elif self.is_used:
            try:
                self._lab.reset()
            except Error:
                if not self._is_ours:
                    raise
                self._replace(options)
        self.is_used = False
        return self._lab

    def end(self) -> None:
        if self._options is not None:
            self._options = None
            self._lab.down()

    def _replace(self, options: list[str]) -> None:
        self.end()
        self._options = []  # so that end() clears up after a start that fails
        try:
            self._lab.up(*options, *self._default_options(options))
        except BaseException:
            self.end()
            raise
        self._options = options

    def _default_options(self, options: list[str]) -> list[str]:
        """Guests share the project's folder and keep cores, unless the options say otherwise."""
        given = {each.partition("=")[0] for each in options}
        defaults = {"--share": self._config.rootpath, "--cores": "on"}
        return [f"{flag}={value}" for flag, value in defaults.items() if flag not in given]


@pytest.fixture(scope="session")
def lab_type() -> type[Lab]:
    """Override it to have labs of a subclass."""
    return Lab


@pytest.fixture(scope="session")
def shared_lab(pytestconfig: pytest.Config, lab_type: type[Lab]) -> Iterator[SharedLab]:
    shared = SharedLab(pytestconfig, lab_type)
    yield shared
    shared.end()


@pytest.fixture(scope="module")
def module_lab(request: pytest.FixtureRequest, shared_lab: SharedLab) -> Iterator[Lab]:
    """The module's lab, for a fixture that prepares it once, such as by compiling."""
    yield shared_lab.get(request.node.get_closest_marker("lab"))
    shared_lab.is_used = True


@pytest.fixture
def lab(request: pytest.FixtureRequest, shared_lab: SharedLab) -> Iterator[Lab]:
    """A running lab, with nothing left of the test before."""
    running = shared_lab.get(request.node.get_closest_marker("lab"))
    shared_lab.is_used = True
    folder = _folder_for(request.node)
    shutil.rmtree(folder, ignore_errors=True)  # of an earlier run
    with tempfile.TemporaryDirectory() as captures:
        with contextlib.ExitStack() as stack:
            for port in _guests_ports(running):
                file = Path(captures, re.sub(r"\W", "-", port) + ".pcap")
                stack.enter_context(running.capture(port, file, **CAPTURE_LIMITS))
            yield running
        if request.node.stash.get(_has_failed, False):
            shutil.copytree(captures, folder)
            _keep(running, folder)
            print(f"weft: the lab's logs, captures and cores are in {folder}")


def _folder_for(item: pytest.Item) -> Path:
    name = re.sub(r"[^\w.=-]+", "-", item.nodeid).strip(".-")[-200:]
    return Path(item.config.invocation_params.dir, item.config.getoption("--weft-keep"), name)


def _guests_ports(lab: Lab) -> list[str]:
    guests = lab.guests()
    nodes = lab.call("GET", "nodes", name=guests)["nodes"] if guests else []
    return [port["name"] for node in nodes for port in node["ports"]]


def _keep(lab: Lab, folder: Path) -> None:
    """Saves the logs, and also the status, events and cores if the lab still answers."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "logs.txt").open("w") as logs:
        subprocess.run([lab.program, "logs", "--lab", lab.name], stdout=logs, stderr=logs)
        for process in lab.processes_started:
            print(f"==> {process.node} {shlex.join(process.command)} <==", file=logs)
            print(process.output(), file=logs)
    with contextlib.suppress(Error):
        (folder / "status.json").write_text(json.dumps(lab.status(), indent=2))
        (folder / "events.json").write_text(json.dumps(list(map(asdict, lab.events())), indent=2))
        for guest in lab.guests():
            for core in lab.run(guest, "ls /var/crash", check=False).stdout.splitlines():
                lab.copy(f"{guest}:/var/crash/{core}", folder / f"{guest}.{core}")
