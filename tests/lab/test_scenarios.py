# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The fault command and scenarios, mostly on fabrics that have no guest."""

import contextlib
import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from labs import TOP, WEFT, eventually

FABRIC = ["spine-leaf:8,leaves=2,spines=2", "--vm", "none", "--accel", "tcg"]


def test_faults_are_listed_and_cleared(own_lab):
    own_lab.must("up", *FABRIC)
    assert own_lab.must("fault", "add", "loss", "node1", "rate=1%", "count=20") == "1\n"
    assert own_lab.must("fault", "add", "dead-switch switch3 at=1h") == "2\n"
    own_lab.must("traffic", "run", "pairs", "node1", "node8", "--bytes", "64M")
    faults = own_lab.json("fault", "list")["faults"]
    assert [(each["state"], each["hits"]) for each in faults] == [("over", 20), ("waiting", 0)]
    errors = [port["counters"]["receive_errors"] for port in own_lab.ports().values()]
    assert sum(errors) == 20
    assert "clear that first" in own_lab.weft("link", "remove", "switch3:1").stderr
    assert "no fault 3" in own_lab.weft("fault", "clear", 1, 3).stderr
    assert "count=20" in own_lab.must("fault", "clear", 1)
    assert "switch3" in own_lab.must("fault", "clear")
    assert own_lab.json("fault", "list") == {"faults": []}
    assert "fault 1 is over: loss node1" in own_lab.must("logs")


def test_stock_tools_find_a_noisy_link_and_counters_that_are_set(own_lab):
    own_lab.must("up", *FABRIC)
    with own_lab.fault("bit-errors switch1:1 rate=1e-3 direction=in lane=data count=50"):
        own_lab.must("traffic", "run", "pairs", "node1", "node2")
    eventually(lambda: "Link integrity" in own_lab.opensm_log(), "trap 129")
    report = own_lab.mad("ibqueryerrors || true")
    assert "[PortRcvErrors == 50 (50.000)]" in report and "LocalLinkIntegrityErrors" in report

    # The message for a wrong name lists the right ones.
    refusal = own_lab.weft("fault", "add", "counters", "node3:1", "x=1").stderr
    names = re.findall(r"\b[A-Z]\w+", refusal.partition("only")[2])
    of_traffic = {name for name in names if re.search("Data|(Xmit|Rcv)Pkts", name)}
    values = {
        name: (1 + index) * 10**8 if name in of_traffic else 1 + index % 15
        for index, name in enumerate(names)
    }
    own_lab.must("fault", "add", "counters", "switch1:3", *(f"{n}={v}" for n, v in values.items()))
    lid = own_lab.ports()["switch1:3"]["lid"]
    output = own_lab.mad(f"for form in '' -x -D -E; do perfquery $form {lid} 3; done")
    read = {name: int(value) for name, value in re.findall(r"(\w+):\.+(\d+)\n", output)}
    # A sweep may have added to those of traffic since.
    wrong = [
        name for name, value in values.items()
        if not 0 <= read[name] - value <= 10**6 * (name in of_traffic)
    ]
    assert len(names) == 30 and wrong == []


def test_a_dead_manager_leaves_a_link_waiting(own_lab):
    own_lab.must("up", *FABRIC)
    with own_lab.fault("dead-sm"), own_lab.fault("flap node2 down=1ms count=1") as flap:
        eventually(lambda: flap.state == "over", "the flap")
        assert own_lab.status()["subnet_managers"][0]["state"] == "stopped"
        assert own_lab.port("node2")["state"] == "Init"
    own_lab.must("wait")


@pytest.mark.long
def test_faults_hold_in_a_lab_that_is_still_starting(own_lab):
    own_lab.must("up", "--accel", "tcg", "--sm", "native", "--no-wait")
    with own_lab.fault("dead-sm"), own_lab.fault("removal node2"):
        assert "while finding the HCA" in own_lab.weft("exec", "node2", "--", "true").stderr
        assert "clear that first" in own_lab.weft("node", "start", "node2").stderr
        assert "INIT" in own_lab.sh("node1", "sleep 1; ibv_devinfo")
    own_lab.must("node", "start", "node2")
    own_lab.must("wait")


def test_a_scenario_runs_beside_its_command(own_lab, tmp_path):
    (tmp_path / "day.toml").write_text(
        'version = 1\nseed = 5\nfaults = ["loss node1 rate=1%", "dead-switch switch3 after=50",\n'
        '"link-down node2 at=1h"]\n'
    )
    script = "weft traffic run permutation >&2; weft fault list; exit 7"
    result = own_lab.weft(
        "run", *FABRIC, "--scenario", tmp_path / "day.toml", "--", "sh", "-ec", script
    )
    assert result.returncode == 7, result.stderr
    assert re.findall(r"^\d +(\w+) +(\d)", result.stdout, re.MULTILINE)[1:] == [
        ("active", "1"), ("waiting", "0")
    ]


@pytest.mark.parametrize(
    "text, words",
    [
        ('version = 1\nfaults = [\n"loss node1",\n"loss node9"]', ":4: the topology has no node"),
        ('version = 1\nfaults = "fatal node1"', ":2: node1 is not a host that has a VM"),
        ('version = 1\nfault = ["loss node1"]', ':2: there is no setting "fault"'),
        ('version = 1\nseed = -1\nfaults = []', ":2: seed is a whole number"),
        ("version = 2\nfaults = []", ":1: this weft reads scenarios of version 1"),
        ("faults = []", ':1: a scenario starts with "version = 1"'),
        ("version = 1", ":1: it has no faults"),
        ("version = 1\nfaults = [loss node1]", ":2: this is not TOML"),
        ('version = 1\nseed = 4"\u01cb"', ":2: this is not TOML"),
        ("version = 1\n[[=", ":2: this is not TOML"),
        ("version = 1\nd\u00e9lai = 1", ":2: this is not TOML: a character that is not ASCII"),
        ("x = '''a'b'''\n" + "a." * 100_000 + "a = 1", "more than 1000 dots"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_a_scenario_starts_nothing(own_lab, tmp_path, text, words):
    (tmp_path / "day.toml").write_text(text)
    result = own_lab.weft("run", *FABRIC, "--scenario", tmp_path / "day.toml", "--", "true")
    assert result.returncode == 2 and words in result.stderr and not own_lab.folder().exists()


@pytest.mark.parametrize(
    "file", ["tests/lab/scenarios/every-kind.toml", "examples/scenarios/bad-day.toml"]
)
def test_stored_scenarios_are_read_whole(own_lab, file):
    options = ["--accel", "tcg", "--no-wait", "--scenario", TOP / file]
    listed = own_lab.must("run", *options, "--", "weft", "fault", "list")
    faults = re.findall(r'^  "(.*)",$', (TOP / file).read_text(), re.MULTILINE)
    assert len(faults) > 5
    assert [line.split(None, 3)[3] for line in listed.splitlines()[1:]] == faults


def sockets_of(pid):
    """Each socket's protocol and Unix address. The process may close some meanwhile, or end."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        rows = map(str.split, Path(f"/proc/{pid}/net/unix").read_text().splitlines())
        addresses = {f"socket:[{row[6]}]": "".join(row[7:]) for row in rows}
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):  # as for a descriptor that is no socket
                yield os.getxattr(fd, "system.sockprotoname"), addresses.get(os.readlink(fd), "")


def test_only_the_owner_can_reach_a_lab(own_lab):
    own_lab.must("up", "star:3", "--accel", "tcg", "--sm", "native")
    state = own_lab.folder().parent.stat()
    assert (stat.S_IMODE(state.st_mode), state.st_uid) == (0o700, os.geteuid())
    named = 0
    for pid in own_lab.processes():
        for protocol, address in sockets_of(pid):
            # An abstract socket, or one of IP, would have no folder to guard it.
            assert protocol.startswith(b"UNIX") and not address.startswith("@")
            named += bool(address)
    assert named > 5


def test_a_killed_fabric_is_reported_and_cleaned_up(own_lab):
    own_lab.must("up", *FABRIC)
    own_lab.must("traffic", "start", "permutation")
    os.kill(own_lab.process("weft-fabric"), signal.SIGKILL)
    eventually(lambda: "fabric ended with status 137" in own_lab.weft("status").stdout, "the news")
    assert own_lab.weft("status").returncode == 1
    assert own_lab.weft("fault", "list").returncode == 125


def test_a_dead_manager_stays_dead_until_its_fault_ends(own_lab):
    own_lab.up_without_guests("star:2")
    with own_lab.fault("dead-sm"):
        assert own_lab.weft("sm", "restart").returncode == 2
        assert own_lab.weft("mad", "--", "sminfo", "-t", 50).returncode != 0
    eventually(lambda: "SMINFO_MASTER" in own_lab.weft("mad", "--", "sminfo").stdout, "a master")


def test_faults_act_when_the_labs_disk_is_full(tmp_path):
    script = """mount -t tmpfs -o size=1m,mode=700 none "$WEFT_STATE"
        weft run star:2 --vm none -- sh -c '
            weft mad -- sminfo && ! cat /dev/zero >"$WEFT_STATE/filler" &&
            weft fault add dead-sm && weft status | grep "OpenSM is stopped"'"""
    path = f"{WEFT.parent}:{os.environ['PATH']}"
    environment = {**os.environ, "WEFT_STATE": str(tmp_path), "PATH": path}
    subprocess.run(["unshare", "-rm", "sh", "-ec", script], env=environment, check=True)
