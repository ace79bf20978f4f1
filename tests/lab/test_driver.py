# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The driver and the provider in a guest, on both kernels."""

import pytest

from labs import TIMEOUT, TOP, eventually
from workloads import last_words, run_selftest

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
