# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Virtual functions, in containers and in VMs of their own. The tests follow on from each other."""

import pytest

from kernels import failure_messages, kernel_complaints
from labs import EXAMPLES, eventually
from workloads import NUMVFS, TRANSFER, last_words, ping_pong, recipe, transfer, wait_for_traffic

LAB_OPTIONS = [str(EXAMPLES / "sriov/lab.toml")]
# A VF joins the default partition's group until it has its GUID, and so its own partition.
HARMLESS = ["multicast join failed"]
RED, BLUE = "ip netns exec red", "ip netns exec blue"


@pytest.fixture(scope="module")
def containers(module_lab):
    assert module_lab.json("diagnose")["findings"] == []  # two VFs' links are rightly down
    recipe(module_lab, "sriov", 1000 * 4096, 1000 * 4096)
    assert "unknown-member" not in str(module_lab.json("diagnose", "--time", "1ms"))


@pytest.fixture
def lab(module_lab, containers):
    """It is not reset, which would undo the recipe."""
    yield module_lab
    assert kernel_complaints(module_lab) == []


@pytest.mark.parametrize(
    "server, client, prefix, vf",
    [("node2", "node1", RED, "node1-vf0"), ("node1-vf3", "node1", BLUE, "node1-vf1")],
)
def test_a_container_reaches_its_own_partition(lab, server, client, prefix, vf):
    before = lab.counters(vf)["transmit_bytes"]
    with lab.start(server, f"{TRANSFER} small", port=18515) as process:
        lab.sh(client, f"{prefix} {TRANSFER} small {server}")
        moved = int(last_words(process).split()[0])
    assert lab.counters(vf)["transmit_bytes"] - before > moved > 2**20


def test_a_vm_reaches_its_own_partition_over_the_shared_cable(lab):
    before = lab.counters("switch1", 1)["receive_bytes"]
    transfer(lab, "small", ("node2", ""), ("node1-vf2", ""))
    assert lab.counters("switch1", 1)["receive_bytes"] > before + 2**20


@pytest.mark.parametrize(
    "server, client, prefix",
    [("node2", "node1", BLUE), ("node1-vf3", "node1", RED), ("node1-vf2", "node1-vf3", "")],
)
def test_nothing_passes_between_partitions(lab, server, client, prefix):
    with lab.start(server, "ibv_rc_pingpong -e -n 1", port=18515) as listener:
        with lab.start(client, f"{prefix} ibv_rc_pingpong -e -n 1 {server}") as process:
            assert "retry counter exceeded" in last_words(process)
        assert "iters" not in listener.output()


def test_a_vf_cannot_manage_the_subnet(lab):
    assert lab.weft("exec", "node1-vf3", "--", "smpquery", "-D", "pkeys", "0").returncode != 0
    assert "SMI" not in lab.sh("node1-vf3", "rdma resource show qp")


def test_the_physical_function_sets_a_vfs_link(lab):
    def states():
        return [lab.port(f"node1-vf{index}")["state"] != "Down" for index in range(4)]

    lab.sh("node1", "ip link set ib0 vf 0 state disable; ip link set ib0 vf 1 state enable")
    assert "00:10, link-state disable" in lab.sh("node1", "ip link show ib0")
    assert states() == [False, True, True, True]
    with lab.fault("link-down node1-vswitch:1"):
        assert states() == [False, True, False, False] and lab.port("node1")["state"] == "Down"
    lab.sh("node1", "ip link set ib0 vf 0 state auto; ip link set ib0 vf 1 state auto")
    lab.sh("node1", f"until {RED} ping -c 1 -W 1 node2-ib; do sleep 0.2; done")
    lab.must("wait")
    failure_messages(lab)


def test_resetting_one_vf_disturbs_no_other(lab):
    command = "ibv_rc_pingpong -c -e -s 65536 -n 2000000000 -p 18600"
    with ping_pong(lab, ("node2", "node1-vf2")) as ends, lab.start("node2", command, port=18600):
        with lab.start("node1", f"{RED} {command} node2") as contained:
            wait_for_traffic(lab, "node1-vf0")
            lab.sh("node1", "echo 1 >/sys/class/infiniband/weft0/device/virtfn1/reset")
            lab.must("fault", "add", "fatal", "node1-vf3")
            eventually(lambda: "restarted" in lab.sh("node1-vf3", "dmesg"), "the restart")
            for node in "node1-vf0", "node1-vf2":
                wait_for_traffic(lab, node)
            assert contained.is_running() and all(end.is_running() for end in ends)
    failure_messages(lab)


def test_a_lent_vf_keeps_its_address_with_a_new_guid(lab):
    lab.sh("node1", "ip link set ib0 vf 3 port_guid 02:00:00:00:00:00:00:10")
    lab.sh("node1", "ip link set ib0 vf 0 port_guid 00:00:00:00:00:00:00:00")
    for node, path in ("node1", "virtfn0/reset"), ("node1-vf3", "reset"):
        lab.sh(node, f"echo 1 >/sys/class/infiniband/weft0/device/{path}")
    lab.sh("node2", "until ping -c 1 -W 1 node1-vf3-ib; do sleep 0.2; done")  # it is red now
    failure_messages(lab)


def test_the_card_recovers_from_a_pcie_error(lab):
    restarts = "dmesg | grep -c restarted || true"
    before = int(lab.sh("node1", restarts))
    lab.must("fault", "add", "pcie-fatal", "node1-vf1")
    eventually(lambda: int(lab.sh("node1", restarts)) == before + 3, "the PF and two VFs")
    lab.must("wait")
    transfer(lab, "small", ("node2", ""), ("node1-vf2", ""))
    failure_messages(lab)


def test_vfs_go_away_with_their_settings(lab):
    lab.sh("node1", f"ip link set ib0 vf 2 state disable; echo 0 >{NUMVFS}")
    assert lab.sh("node1", "lspci -d ::0207 | wc -l; rdma dev | wc -l") == "1\n1\n"
    lab.must("wait")
    assert [lab.port(f"node1-vf{index}")["state"] for index in (0, 2)] == ["Down", "Active"]
