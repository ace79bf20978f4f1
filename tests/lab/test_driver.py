# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The driver and the provider in a guest, on both kernels."""

import re

import pytest

from labs import TIMEOUT, TOP, eventually
from workloads import last_words, run_selftest, running_pair

LAB_OPTIONS = ["--kernel", "node2=latest", "--cpus", "2", "--accelerator"]
pytestmark = pytest.mark.debug_kernel
SELFTESTS = sorted(path.stem for path in (TOP / "tests/selftests").glob("*_test.c"))
on_both_kernels = pytest.mark.parametrize("node", ["node1", "node2"])


@on_both_kernels
def test_device_files_exist_after_a_plain_boot(lab, node):
    assert lab.sh(node, "ls /dev/infiniband").split() == ["issm0", "rdma_cm", "umad0", "uverbs0"]


@on_both_kernels
@pytest.mark.parametrize("program", SELFTESTS)
def test_selftest(lab, node, program):
    run_selftest(lab, node, program)


@on_both_kernels
def test_an_ordinary_user_can_use_verbs(lab, node):
    assert "PORT_ACTIVE" in lab.must("exec", node, "--user", "user", "--", "ibv_devinfo")


@on_both_kernels
def test_what_tools_look_for(lab, node):
    summary = lab.sh(node, "ibstat")
    assert re.search(r"CA type: weft-10f7\n(.*\n){2}\s*Hardware version: 1\n", summary)
    details = lab.sh(node, "rdma -dd resource show qp; rdma -dd resource show cq")
    assert re.search(r"type GSI .*\s+drv_sq_depth 128 drv_rq_depth 512 ", details), details
    assert re.search(r"drv_number \d+ drv_eq \d+", details)


@on_both_kernels
def test_qps_count_in_sets_and_only_once_at_their_port(lab, node):
    def writes():
        script = "sleep 0.05; cat /sys/class/infiniband/weft0/ports/1/hw_counters/rx_write_requests"
        return int(lab.sh(node, script))

    other = "node1" if node == "node2" else "node2"
    lab.sh(node, "rdma statistic qp set link weft0/1 auto pid on")
    before = writes()
    lab.pair("ib_write_bw -F -s 64 -n 100", nodes=(node, other))
    assert writes() == before + 100
    with running_pair(lab, "ib_write_bw -F -s 64 -D 300", (node, other)):
        pattern = r"comm ib_write_bw\s+rx_write_requests [1-9]"
        eventually(lambda: re.search(pattern, lab.sh(node, "rdma statistic qp show")), "counts")
    eventually(lambda: lab.sh(node, "rdma statistic qp show") == "", "the set to go")
    lab.sh(node, "rdma statistic qp set link weft0/1 auto off")


@on_both_kernels
def test_tracepoints(lab, node, pytestconfig):
    if pytestconfig.getoption("--debug-kernel"):
        pytest.skip("it has no tracing")
    script = """mount -t tracefs none /sys/kernel/tracing; cd /sys/kernel/tracing
        echo 1 >events/weft/enable; ibstat; ping -c 1 -w 60 node1-ib; ping -c 1 -w 60 node2-ib
        echo 0 >events/weft/enable; cat trace; cd /; umount /sys/kernel/tracing"""
    seen = set(re.findall(r" (weft_\w+): 0000:", lab.sh(node, script)))
    assert seen == {"weft_cmd", "weft_event", "weft_post_send", "weft_completion"}


def test_a_killed_process_leaves_nothing_behind(lab):
    def resources():
        return lab.sh("node1", "rdma resource")

    before = resources()
    with lab.start("node1", "ib_write_bw -D 300 -F"):
        lab.wait_for_port("node1", 18515)
        with lab.start("node2", "ib_write_bw -D 300 -F node1") as client:
            start = lab.counters("node1")["receive_bytes"]
            eventually(
                lambda: lab.counters("node1")["receive_bytes"] > start + 2**26, "traffic"
            )
            lab.sh("node1", "kill -KILL $(pidof ib_write_bw)")
            assert "status 12" in last_words(client)  # retries exceeded
    eventually(lambda: resources() == before, "the kernel to clean up")


def test_a_description_is_only_text(lab):
    lab.sh("node2", r"printf 'a\033[2J\377\042b' >/sys/class/infiniband/weft0/node_desc")
    assert lab.status()["nodes"][2]["description"] == 'a\x1b[2J\ufffd"b'
    assert "a?[2J" in lab.must("status") and "\x1b" not in lab.must("status")


def test_unloading_under_a_user_and_loading_by_pci_id(lab):
    users = f"ib_send_bw -F & timeout {TIMEOUT} stdbuf -oL ibv_asyncwatch"
    with lab.start("node2", users) as watcher:
        lab.wait_for_port("node2", 18515)
        watcher.wait_for_output("async event FD")
        lab.sh("node2", "rmmod weft; test ! -e /sys/class/infiniband/weft0")
        watcher.wait_for_output("IBV_EVENT_DEVICE_FATAL")
    assert lab.port("switch1", 2)["state"] == "Down"
    lab.sh("node2", "modprobe $(cat /sys/bus/pci/devices/$(lspci -Dd ::0207 | cut -c-12)/modalias)")
    lab.must("wait")
    with lab.crossing() as crossed:
        lab.pair("ibv_rc_pingpong -c -n 10")
    assert min(crossed.values()) >= 10 * 4096


def test_a_function_level_reset_while_unbound(lab):
    lab.sh(
        "node2",
        """
        cd /sys/bus/pci/drivers/weft; device=$(echo 0000:*)
        echo $device >unbind
        echo flr >../../devices/$device/reset_method; echo 1 >../../devices/$device/reset
        echo $device >bind
        """,
    )
    lab.must("wait")
    assert "10 iters" in lab.pair("ibv_rc_pingpong -c -e -n 10")[1]
