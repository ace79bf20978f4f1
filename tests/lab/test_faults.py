# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What programs, events and counters in guests say of each fault, as the manual has it."""

import re

import pytest

from kernels import failure_messages
from labs import TIMEOUT, eventually
from workloads import (
    NVME_CONNECT, NVME_TARGET, NVME_VERIFY, TRANSFER, break_the_pcie_link, check_recovery,
    last_words, ping_pong, replace_the_device, reset_by_sysfs, wait_for_traffic,
)

pytestmark = pytest.mark.debug_kernel
BREAKS_HCAS = True
SYSFS = "/sys/class/infiniband/weft0/ports/1"
USE_SRQ = "modprobe configfs; modprobe nvmet-rdma use_srq=1"


def counters(lab, node):
    lines = lab.sh(node, f"cd {SYSFS}; grep . counters/* hw_counters/*").split()
    return {re.split("[/:]", line)[1]: int(line.split(":")[1]) for line in lines}


def growth(lab, node, before):
    return {name: count - before[name] for name, count in counters(lab, node).items()}


@pytest.fixture
def events(lab):
    """A function that waits for one of node2's asynchronous events."""
    with lab.start("node2", f"timeout {TIMEOUT} stdbuf -oL ibv_asyncwatch") as watcher:
        watcher.wait_for_output("async event FD")

        def wait_for(name):
            watcher.wait_for_output(name)

        yield wait_for


@pytest.mark.parametrize(
    "fault, evidence",
    [
        ("loss node1 rate=1%", ["port_rcv_errors", "out_of_sequence"]),
        ("bit-errors node1 rate=1e-6", ["port_rcv_errors", "symbol_error", "link_error_recovery"]),
        ("duplicate node1 rate=5%", ["duplicate_request"]),
        ("delay node1 time=1ms rate=1%", ["out_of_sequence", "duplicate_request"]),
    ],
)
def test_rc_delivers_every_byte(lab, fault, evidence):
    before = counters(lab, "node1")
    with lab.fault(fault) as fault, lab.crossing() as crossed:
        lab.pair(f"{TRANSFER} 8")
        assert fault.hits > 0
    assert crossed["node1"] > 4 * 2**23 and crossed["node2"] > 2**23
    grown = growth(lab, "node1", before)
    assert [name for name in evidence if grown[name] == 0] == [] and grown["link_downed"] == 0


def test_a_black_hole_shows_only_as_retries_that_run_out(lab):
    before = counters(lab, "node2")
    with ping_pong(lab) as ends:
        with lab.fault("black-hole node2 opcode=ack direction=in"):
            assert "transport retry counter exceeded" in last_words(ends[1])
    with lab.fault("black-hole node2"):
        assert re.search(r"LinkState:\.+Active", lab.sh("node2", "smpquery -D portinfo 0,1 2"))
    grown = growth(lab, "node2", before)
    assert grown["local_ack_timeout_err"] == 8 and grown["port_rcv_errors"] == 0


def test_a_degraded_link_trains_again(lab, events):
    with lab.fault("degrade node2 speed=QDR width=1x"):
        events("IBV_EVENT_PORT_ERR")
        events("IBV_EVENT_PORT_ACTIVE")
        assert "1X QDR" in lab.sh("node2", f"cat {SYSFS}/rate")
    check_recovery(lab)
    assert "4X HDR" in lab.sh("node2", f"cat {SYSFS}/rate")
    failure_messages(lab)


@pytest.mark.parametrize(
    "fault, message",
    [
        ("completion-error node2 status=REM_ACCESS_ERR", "remote access error"),
        ("completion-error node2 status=general_err queue=receive", "general error"),
    ],
)
def test_a_chosen_completion_error(lab, fault, message):
    with ping_pong(lab) as ends, lab.fault(fault) as fault:
        assert message in last_words(ends[1])
        assert (fault.state, fault.hits) == ("over", 1)


def test_a_cq_overrun_fails_its_qp(lab):
    with ping_pong(lab), lab.fault("cq-overrun node2"):
        eventually(lambda: "state ERR" in lab.sh("node2", "rdma resource show qp type RC"), "it")
    check_recovery(lab)


def test_counters_can_be_set(lab):
    with lab.fault("counters node2:1 SymbolErrorCounter=70000 packet_seq_err=123456 page_faults=7"):
        now = counters(lab, "node2")
        assert lab.sh("node2", "cat /sys/class/infiniband/weft0/hw_counters/page_faults") == "7\n"
    assert (now["symbol_error"], now["packet_seq_err"]) == (65535, 123456)


@pytest.mark.parametrize(
    "fault, message", [("fatal node2", "a fatal error"), ("hang node2", "no answer to command")]
)
def test_the_driver_restarts_a_device_that_has_died(lab, events, fault, message):
    with ping_pong(lab), lab.fault(fault):
        lab.sh("node2", f"cat {SYSFS}/lid || true")
        events("IBV_EVENT_DEVICE_FATAL")
    check_recovery(lab)
    assert message in failure_messages(lab)


@pytest.mark.parametrize("disturb", [reset_by_sysfs, break_the_pcie_link])
def test_the_device_comes_back_by_the_pci_cores_callbacks(lab, events, disturb):
    with ping_pong(lab), lab.start("node1", "ping -q -i 0.05 node2-ib"):
        replace_the_device(lab, disturb)
        events("IBV_EVENT_DEVICE_FATAL")
    check_recovery(lab)
    failure_messages(lab)


def test_a_correctable_pcie_error_is_only_counted(lab):
    count = "cat /sys/class/infiniband/weft0/device/../aer_dev_correctable | grep BadTLP"
    before = int(lab.sh("node2", count).split()[1])
    with ping_pong(lab) as ends:
        lab.must("fault", "add", "pcie-correctable", "node2")
        eventually(lambda: lab.sh("node2", count) == f"BadTLP {before + 1}\n", "the count")
        wait_for_traffic(lab, "node2")
        assert all(end.is_running() for end in ends)
    assert "severity=Correct" in failure_messages(lab)


def test_a_name_is_kept_as_it_is_through_a_restart(lab):
    lab.sh("node2", "rdma dev set weft0 name a%d")
    replace_the_device(lab, reset_by_sysfs)
    assert lab.sh("node2", "ls /sys/class/infiniband; rdma dev set a%d name weft0") == "a%d\n"
    check_recovery(lab)
    failure_messages(lab)


def test_a_command_that_is_only_late_is_answered(lab):
    with lab.fault("hang node2 for=2s") as hang:
        assert lab.sh("node2", f"cat {SYSFS}/lid").startswith("0x")
        assert hang.state == "over"


def test_a_device_that_cannot_read_its_commands_is_restarted(lab, events):
    lab.sh("node2", f"setpci -d ::0207 COMMAND=0:4; cat {SYSFS}/lid || true")
    events("IBV_EVENT_DEVICE_FATAL")
    check_recovery(lab)
    assert "stopping the device" in failure_messages(lab)


def test_opensm_carries_on_after_its_own_hca_has_died(lab):
    with lab.fault("fatal node1"):
        eventually(lambda: "has been restarted" in lab.sh("node1", "dmesg"), "the restart")
    check_recovery(lab)
    failure_messages(lab)


def test_a_dead_manager_in_a_guest(lab):
    with ping_pong(lab), lab.fault("dead-sm"):
        assert lab.weft("exec", "node2", "--", "sminfo", "-t", "50").returncode != 0
        wait_for_traffic(lab, "node2")
    eventually(lambda: "MASTER" in lab.weft("exec", "node2", "--", "sminfo").stdout, "OpenSM")
    for _ in range(3):
        lab.fault("dead-sm").clear()
    lab.sh("node1", "until pidof opensm; do sleep 0.1; done")
    assert len(lab.sh("node1", "sleep 1; pidof opensm").split()) == 1
    eventually(lambda: "MASTER" in lab.weft("exec", "node2", "--", "sminfo").stdout, "OpenSM")
    check_recovery(lab)
    failure_messages(lab)


def test_a_client_with_an_srq_does_not_hold_recovery_up(lab):
    """The core gives up on a QP's last event after a minute, so the event must have come."""
    target = NVME_TARGET.replace("modprobe -a configfs nvmet-rdma", USE_SRQ)
    lab.sh("node2", target.replace("10.78.0.1", "10.78.0.2"))
    lab.sh("node1", NVME_CONNECT.replace("10.78.0.1", "10.78.0.2"))
    assert "srqn" in lab.sh("node2", "rdma resource show srq")
    replace_the_device(lab, lambda lab: lab.must("fault", "add", "fatal", "node2"))
    check_recovery(lab)
    log = lab.sh("node2", "dmesg | grep -e 'a fatal error' -e 'been restarted' | tail -n 2")
    died, restarted = map(float, re.findall(r"^\[ *([\d.]+)", log, re.MULTILINE))
    assert restarted - died < 60
    lab.sh("node2", "rm /sys/kernel/config/nvmet/ports/1/subsystems/disk")
    failure_messages(lab)


@pytest.mark.long
def test_surprise_removal_under_a_disk(lab, events):
    lab.sh("node1", NVME_TARGET)
    lab.sh("node2", f"{NVME_CONNECT}{NVME_VERIFY} --size=4M")
    with lab.start("node2", f"{NVME_VERIFY} --loops=1000") as writer:
        wait_for_traffic(lab, "node1")
        with lab.fault("removal node2"):
            events("IBV_EVENT_DEVICE_FATAL")
            assert "error" in last_words(writer)
            eventually(lambda: lab.sh("node2", "lspci -d ::0207") == "", "the kernel to let go")
    check_recovery(lab)
    # The new QPs have the old ones' numbers, which the target refuses as stale while it has those.
    eventually(lambda: lab.sh("node1", "rdma resource show qp type RC") == "", "the target's QPs")
    lab.sh("node2", f"{NVME_CONNECT}{NVME_VERIFY} --size=4M; nvme disconnect -n disk")
    lab.sh("node1", "rm /sys/kernel/config/nvmet/ports/1/subsystems/disk")
    failure_messages(lab)
