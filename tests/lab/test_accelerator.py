# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Peer-to-peer RDMA between guests' accelerators, and perftest with paging on demand."""

import pytest

from labs import perftest_rows
from workloads import ACCELERATE, check_recovery, last_words, running_pair, wait_for_traffic
from workloads import write_between_accelerators

# Debian's stable kernel pins each dma-buf that is mapped, so nothing could be moved there.
LAB_OPTIONS = ["--accelerator=64M", "--kernel", "latest"]
pytestmark = pytest.mark.debug_kernel


def test_a_write_between_accelerators_touches_no_ram(lab):
    write_between_accelerators(lab)


def test_moving_buffers_under_traffic_loses_nothing(lab):
    with lab.crossing() as crossed:
        outputs = lab.pair(f"{ACCELERATE} move")
    assert all(int(output.split()[0]) > 0 for output in outputs)
    assert min(crossed.values()) > 30 * 2**21


@pytest.mark.parametrize("command", ["write_bw", "read_bw", "send_bw", "send_bw -c XRC",
                                     "send_bw -c UD -s 4096", "atomic_bw -s 8"])
def test_perftest_on_demand(lab, command):
    faults = "cat /sys/class/infiniband/weft0/hw_counters/page_faults"
    before = int(lab.sh("node1", faults))
    with lab.crossing() as crossed:
        (row,) = perftest_rows(lab.pair(f"ib_{command} --odp -F -n 200")[1])
    assert max(crossed.values()) >= 200 * row[0] and int(lab.sh("node1", faults)) > before


@pytest.mark.parametrize(
    "take_away, bring_back",
    [
        ("setpci -d 1af4:1110 COMMAND=0:2", "setpci -d 1af4:1110 COMMAND=2:2"),
        ("echo 1 >/sys/class/misc/weft-accel0/device/remove", "echo 1 >/sys/bus/pci/rescan"),
    ],
    ids=["without warning", "in good order"],
)
def test_an_accelerator_that_goes_fails_the_qp_and_nothing_else(lab, take_away, bring_back):
    with running_pair(lab, f"{ACCELERATE} break") as (server, client):
        wait_for_traffic(lab, "node1")
        lab.sh("node1", take_away)
        assert last_words(client) == "remote access error\n" and server.wait().status == 0
    check_recovery(lab)
    lab.sh("node1", bring_back)
    write_between_accelerators(lab)
