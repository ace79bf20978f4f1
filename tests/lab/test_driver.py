# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The driver and the provider in a guest, on both kernels."""

import pytest

from labs import TIMEOUT, TOP, eventually
from workloads import run_selftest

pytestmark = pytest.mark.debug_kernel
LAB_OPTIONS = ["--kernel", "node2=latest", "--cpus", "2", "--accelerator"]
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
    with lab.background("node1", "ib_write_bw -D 300 -F"):
        lab.wait_for_listener("node1", 18515)
        with lab.background("node2", "ib_write_bw -D 300 -F node1") as client:
            start = lab.port("node1")["counters"]["receive_bytes"]
            eventually(
                lambda: lab.port("node1")["counters"]["receive_bytes"] > start + 2**26, "traffic"
            )
            lab.sh("node1", "kill -KILL $(pidof ib_write_bw)")
            assert "status 12" in client.communicate(timeout=TIMEOUT)[0]  # retries exceeded
    eventually(lambda: resources() == before, "the kernel to clean up")


def test_a_description_is_only_text(lab):
    lab.sh("node2", r"printf 'a\033[2J\377\042b' >/sys/class/infiniband/weft0/node_desc")
    assert lab.status()["nodes"][2]["description"] == 'a\x1b[2J\ufffd"b'
    assert "a?[2J" in lab.must("status") and "\x1b" not in lab.must("status")


def test_unloading_under_a_user_and_loading_by_pci_id(lab):
    users = f"ib_send_bw -F & timeout {TIMEOUT} stdbuf -oL ibv_asyncwatch"
    with lab.background("node2", users) as watcher:
        lab.wait_for_listener("node2", 18515)
        assert "async event FD" in watcher.stdout.readline()
        lab.sh("node2", "rmmod weft; test ! -e /sys/class/infiniband/weft0")
        assert any("IBV_EVENT_DEVICE_FATAL" in line for line in watcher.stdout)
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
