# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Stock programs, and our own checks of every byte, between two guests."""

import re
import time
from pathlib import Path

import pytest

from labs import eventually, perftest_rows
from workloads import TRANSFER

pytestmark = pytest.mark.debug_kernel


@pytest.mark.parametrize("command", ["ib_send_bw -n 20", "ib_write_bw -b -t 128 -n 130"])
def test_every_size_straight_after_boot(lab, command):
    with lab.crossing() as crossed:
        assert len(perftest_rows(lab.pair(f"{command} -a -F")[1])) == 23
    assert crossed["node1"] >= 20 * 2**24


@pytest.mark.parametrize(
    "command", ["ibv_rc_pingpong", "ibv_rc_pingpong -e", "ibv_ud_pingpong", "ibv_uc_pingpong"]
)
def test_pingpong(lab, command):
    with lab.crossing() as crossed:
        outputs = lab.pair(f"{command} -c -s 4096 -n 500")
    assert all("500 iters" in output and "invalid data" not in output for output in outputs)
    assert min(crossed.values()) >= 500 * 4096


@pytest.mark.parametrize("kind", ["bw", pytest.param("lat", marks=pytest.mark.long)])
@pytest.mark.parametrize("operation", ["send", "write", "read"])
def test_perftest_at_every_size(lab, operation, kind):
    with lab.crossing() as crossed:
        rows = perftest_rows(lab.pair(f"ib_{operation}_{kind} -a -n 100 -F")[1])
    sizes = [2**power for power in range(1, 24)]
    assert [row[0] for row in rows] == sizes
    assert crossed["node2" if operation == "read" else "node1"] >= 100 * sum(sizes)


def test_random_bytes_up_to_64_mib_arrive_intact(lab):
    with lab.crossing() as crossed:
        server, client = lab.pair(f"{TRANSFER} bytes")
    assert server == client
    to_server, to_client = map(int, client.split())
    assert to_server > 4 * 2**26 and to_client > 2**26
    # Headers add a little, and nothing is sent twice.
    assert to_server < crossed["node1"] < to_server * 1.02
    assert to_client < crossed["node2"] < to_client * 1.02


def test_posting_and_polling_make_no_system_call(lab):
    with lab.crossing() as crossed:
        lab.pair(f"strace -f -o /tmp/trace {TRANSFER} quiet")
    assert crossed["node1"] >= 100_000 * 8
    for node in "node1", "node2":
        calls = lab.sh(node, "cat /tmp/trace").splitlines()
        begin, end = (index for index, call in enumerate(calls) if '"quiet ' in call)
        assert any("ioctl(" in call for call in calls[:begin])
        assert calls[begin + 1:end] == []


def test_the_port_is_native_infiniband(lab):
    report = lab.sh("node2", "ibstat")
    assert "Link layer: InfiniBand" in report and "State: Active" in report
    assert f"Base lid: {lab.port('node2')['lid']}\n" in report
    assert "Rate: 200\n" in report


def test_management_tools_answer(lab):
    lids = {node: lab.port(node)["lid"] for node in ("node1", "node2", "switch1")}
    assert re.search(f"sm lid {lids['node1']} .*SMINFO_MASTER", lab.sh("node2", "sminfo"))
    records = lab.sh("node2", "saquery NodeRecord")
    assert sorted(re.findall(r"NodeDescription\.+(.*)", records)) == [
        "node1 HCA-1",
        "node2 HCA-1",
        "switch1",
    ]
    assert "Switch" in lab.sh("node2", f"smpquery nodeinfo {lids['switch1']}")
    assert "node1 HCA-1" in lab.sh("node2", "smpquery -D nodedesc 0,1,1")
    assert "node1 HCA-1" in lab.sh("node2", f"smpquery -c nodedesc {lids['switch1']} 0,1")
    assert re.search(r'\[2\].*"node2 HCA-1".* 4xHDR', lab.sh("node2", "ibnetdiscover"))


def test_ibping(lab):
    with lab.start("node1", "ibping -S"):
        target = lab.port("node1")["lid"]
        lab.sh("node2", f"until ibping -c 1 {target} | grep -q Pong; do :; done")
        assert "3 received, 0% packet loss" in lab.sh("node2", f"ibping -c 3 -f {target}")


def test_sysfs_perfquery_and_status_count_alike(lab):
    def words(script):
        return int(re.findall(r"\d+", lab.sh("node2", script))[-1])

    lab.pair("ib_write_bw -n 100 -F")
    first = lab.counters("node2")["transmit_bytes"] // 4
    sysfs = words("cat /sys/class/infiniband/weft0/ports/1/counters/port_xmit_data")
    queried = words("perfquery -x | grep PortXmitData")
    assert 100 * 65536 / 4 < first <= sysfs <= queried
    assert queried <= lab.counters("node2")["transmit_bytes"] // 4


def test_the_fabric_goes_back_to_sleep(lab):
    """After a program's traffic and the kernel's, it neither polls nor wakes between naps."""
    def is_undisturbed():
        before = fabric.read_text()
        time.sleep(0.2)
        return fabric.read_text() == before

    fabric = Path("/proc", str(lab.process("weft-fabric")), "schedstat")
    lab.pair("ibv_rc_pingpong -n 100")
    lab.sh("node1", "ping -f -c 200 node2-ib")
    eventually(is_undisturbed, "the fabric to sleep")
