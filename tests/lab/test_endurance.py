# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Too slow for CI: gigabytes under faults, dead spines, abuse twenty times over, and a soak."""

import contextlib
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from kernels import failure_messages, kernel_complaints, leaks
from labs import TOP, eventually, program_among
from workloads import (
    NUMVFS, NVME_CONNECT, NVME_TARGET, NVME_VERIFY, TRANSFER, break_the_pcie_link, check_recovery,
    ping_pong, replace_the_device, suspend, wait_for_traffic,
)

pytestmark = pytest.mark.long
ROUNDS = 20


def start(lab, *options):
    lab.must("up", "--accel", "tcg", "--share", f"{TOP}:ro", "--sm", "native", *options)
    kernel_complaints(lab)  # of booting


def footprint(lab):
    """The fabric's own memory in KiB, its descriptors and its mappings."""
    fabric = Path("/proc", str(lab.process("weft-fabric")))
    memory = int((fabric / "status").read_text().split("RssAnon:")[1].split()[0])
    mappings = (fabric / "maps").read_text().count("memfd:")
    return memory, len(list((fabric / "fd").iterdir())), mappings


@pytest.mark.parametrize("fault", ["loss node1 rate=1%", "bit-errors node1 rate=1e-7"])
def test_a_gibibyte_arrives_by_each_operation(own_lab, fault):
    start(own_lab)
    with own_lab.fault(fault) as fault, own_lab.crossing() as crossed:
        own_lab.pair(f"{TRANSFER} 1024")
        print(fault.hits, crossed)
        assert fault.hits > 4000
    assert crossed["node1"] > 4 * 2**30 and crossed["node2"] > 2**30


def test_every_byte_arrives_though_a_spine_dies(own_lab):
    @contextlib.contextmanager
    def spine_dying():
        """The one that the traffic uses, in the midst of it."""
        own_lab.must("wait")
        spine = own_lab.route("node32", "node1")[2].split(":")[0]
        with own_lab.fault(f"dead-switch {spine} after=300 lane=data") as fault:
            yield
            assert fault.state == "active"
            assert not any(spine in hop for hop in own_lab.route("node32", "node1"))
        time.sleep(2)  # for OpenSM to take it back

    nodes = ("node1", "node32")
    start(own_lab, "spine-leaf:32", "--vm", "node1", "--vm", "node32", "--memory", "2G")
    with spine_dying():
        own_lab.pair(f"{TRANSFER} 32", nodes=nodes)

    own_lab.sh("node1", NVME_TARGET)
    own_lab.sh("node32", NVME_CONNECT)
    with spine_dying():
        own_lab.sh("node32", NVME_VERIFY)

    for node in nodes:
        own_lab.sh(node, f"mpicc -o /tmp/ranks {TOP}/examples/recipes/ranks.c")
    with spine_dying():
        output = own_lab.sh(
            "node1",
            "mpirun --allow-run-as-root --host node1,node32 --mca pml ucx --mca osc ucx "
            "--mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=rc,ud:aux,self "
            "-x UCX_NET_DEVICES=weft0:1 /tmp/ranks",
        )
    assert output.count("is right on 2 ranks") == 3
    assert kernel_complaints(own_lab) == []


def kill_the_application(lab):
    lab.sh("node2", "kill -KILL $(pidof ibv_rc_pingpong)")


def unload(lab):
    lab.sh("node2", "rmmod weft; modprobe weft")


def unbind(lab):
    lab.sh("node2", "cd /sys/bus/pci/drivers/weft; d=$(echo 0*); echo $d >unbind; echo $d >bind")


def unplug(lab):
    lab.must("node", "unplug", "node2")
    lab.must("node", "plug", "node2")


def pull_out(lab):
    with lab.fault("removal node2"):
        assert lab.sh("node2", "ls /sys/class/infiniband") == ""


def fail(lab):
    with lab.fault("fatal node2"):
        eventually(lambda: "has been restarted" in lab.sh("node2", "dmesg"), "the restart")


def reboot(lab):
    def boot_id():
        return lab.weft("exec", "node2", "--", "cat", "/proc/sys/kernel/random/boot_id").stdout

    before = boot_id()
    lab.weft("exec", "node2", "--", "reboot")
    eventually(lambda: boot_id() not in ("", before), "the reboot")
    lab.sh("node2", "dmesg -C")


def kill_qemu(lab):
    machines = {pid: line for pid, line in lab.processes().items() if "-name node2" in line}
    os.kill(program_among(machines, "qemu-system"), signal.SIGKILL)
    eventually(lambda: "node2's QEMU ended" in lab.weft("status").stdout, "the news")
    lab.must("node", "start", "node2")
    lab.sh("node2", "dmesg -C")


@pytest.mark.parametrize(
    "abuse", [kill_the_application, unload, unbind, unplug, pull_out, fail, reboot, kill_qemu]
)
def test_abuse_under_traffic_harms_no_one_else(own_lab, abuse):
    def resources():
        return [own_lab.sh(node, "rdma resource | cut -d: -f3") for node in ("node1", "node2")]

    start(own_lab, "star:3", "--kernel", "node2=latest")
    # The bystanders' link is slow, which leaves the cores to the victim.
    own_lab.must("link", "set", "node3:1", "rate=20M")
    footprints = []
    with ping_pong(own_lab, ("node1", "node3"), 18600) as bystanders:
        check_recovery(own_lab)
        before = resources()
        for _ in range(ROUNDS):
            with ping_pong(own_lab):
                abuse(own_lab)
            check_recovery(own_lab)
            failure_messages(own_lab)
            own_lab.sh("node2", "dmesg -C")
            footprints.append(footprint(own_lab))
        eventually(lambda: resources() == before, "the kernels to clean up")
        wait_for_traffic(own_lab, "node3", 2**18)
        assert all(process.is_running() for process in bystanders)
    print(footprints)
    assert footprints[-1][1:] == footprints[0][1:] and footprints[-1][0] < footprints[4][0] + 512
    assert not re.search("WARNING|BUG|Oops|Call Trace", own_lab.must("logs", "node2"))


@pytest.mark.debug_only
def test_abuse_leaks_none_of_the_kernels_memory(own_lab):
    start(own_lab, "--kernel", "node2=debug", "--memory", "3G")
    for abuse in [kill_the_application, unload, unbind, unplug, pull_out, fail] * 3:
        check_recovery(own_lab)
        with ping_pong(own_lab):
            abuse(own_lab)
        check_recovery(own_lab)
        failure_messages(own_lab)
        own_lab.sh("node2", "dmesg -C")
    assert leaks(own_lab, "node2") == ""


@pytest.mark.debug_only
def test_suspends_pcie_errors_and_vfs_under_traffic_draw_no_report(own_lab):
    def make_and_remove_vfs(lab):
        lab.sh("node2", f"echo 2 >{NUMVFS}; until rdma link show weft2/1 | grep ACTIVE; do :; done")
        command = "ibv_rc_pingpong -e -n 2000000000 -p 18600"
        with lab.start("node1", command, port=18600):
            with lab.start("node2", f"{command} -d weft2 node1"):
                wait_for_traffic(lab, "node2-vf1", 2**16)
                lab.sh("node2", f"echo 0 >{NUMVFS}")

    own_lab.up("--kernel", "node2=debug", "--memory", "3G", "--sm", "native", "--vfs", "node2=2")
    kernel_complaints(own_lab)  # of booting
    for disturb in [suspend, break_the_pcie_link, make_and_remove_vfs] * ROUNDS:
        check_recovery(own_lab)
        with own_lab.start("node1", "ping -q -i 0.05 node2-ib"), ping_pong(own_lab):
            if disturb is make_and_remove_vfs:
                disturb(own_lab)
            else:
                replace_the_device(own_lab, disturb)
        failure_messages(own_lab)
    check_recovery(own_lab)
    assert leaks(own_lab, "node2") == ""


def test_a_fabric_that_is_killed_under_guests(own_lab):
    start(own_lab)
    with ping_pong(own_lab):
        os.kill(own_lab.process("weft-fabric"), signal.SIGKILL)
        eventually(lambda: "fabric ended" in own_lab.weft("status").stdout, "the news")


def test_a_soak_holds_the_fabrics_memory_flat(own_lab):
    faults = [
        "loss switch1 rate=1%", "bit-errors switch2 rate=1e-7", "duplicate switch3 rate=5%",
        "delay node2 time=1ms", "slow node9 rate=100M", "dead-switch switch3", "dead-sm",
        "flap switch1:6 down=100ms up=300ms count=4", "degrade switch2:7 width=1x",
    ]
    start(own_lab, "spine-leaf:10,leaves=2,spines=2,rate=200M", "--vm", "node1", "--vm", "node10")
    # The timeline keeps 4,096 events, so until it is full it grows without that being a leak.
    with own_lab.fault("flap node2 down=2ms up=2ms count=5000") as fault:
        eventually(lambda: fault.hits == 5000, "the timeline to fill")
    own_lab.must("wait")
    dice = random.Random(1)
    samples = []
    end = time.monotonic() + 30 * 60
    while time.monotonic() < end:
        own_lab.must("traffic", "start", "permutation", "--seed", dice.randrange(1000))
        with own_lab.fault(dice.choice(faults)):
            # A link may stay unusable until OpenSM's next sweep, so the timeouts are 2 s each.
            own_lab.pair(f"ACK_TIMEOUT=19 {TRANSFER} 8", nodes=("node1", "node10"))
        assert {flow["state"] for flow in own_lab.json("traffic", "stop")["flows"]} == {"stopped"}
        time.sleep(1)
        own_lab.must("wait")
        samples.append(footprint(own_lab)[0])
    third = len(samples) // 3
    print(f"{len(samples)} rounds; the most KiB in each third:")
    print(max(samples[:third]), max(samples[third:-third]), max(samples[-third:]))
    assert max(samples[-third:]) <= max(samples[:third]) + 1024
    assert failure_messages(own_lab) == ""
