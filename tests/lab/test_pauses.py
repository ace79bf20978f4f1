# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A lab of which some or all does not run for a while, as when a laptop sleeps."""

import signal
import time

import pytest

from labs import TIMEOUT, eventually, stopped
from workloads import check_recovery

# QEMU's own patience with a device is 5 s, and that of weft's commands and ranks 30 s.
PAUSES = [7, pytest.param(40, marks=pytest.mark.long)]
HARMLESS = ["rcu", "watchdog", "workqueue lockup"]


def is_unharmed(lab):
    check_recovery(lab)
    return lab.weft("status").returncode == 0 and "SMINFO_MASTER" in lab.sh("node2", "sminfo")


@pytest.mark.parametrize("seconds", PAUSES)
def test_guests_keep_their_hcas_while_the_fabric_does_not_run(lab, seconds):
    with lab.start("node2", "while ibv_devinfo; do :; done") as asking:
        asking.read_line()
        with stopped([lab.process("weft-fabric")]):
            time.sleep(seconds)
        assert is_unharmed(lab) and asking.is_running()


@pytest.mark.long
def test_a_frozen_lab_thaws_unharmed(lab):
    with lab.start("node2", "while ibv_devinfo; do :; done") as asking:
        asking.read_line()
        with stopped(lab.processes()):
            time.sleep(40)
        assert is_unharmed(lab) and asking.is_running()


def test_a_signal_ends_exec_while_the_guest_does_not_answer(lab):
    with lab.weft_exec("node1", "echo; exec sleep 1001") as run:
        run.stdout.readline()
        with stopped(lab.qemus()):
            run.terminate()
            assert run.wait(TIMEOUT) == 128 + signal.SIGTERM
    eventually(lambda: lab.sh("node1", "pgrep -x sleep || true") == "", "the command to end")


def test_opensm_does_not_fill_its_guest_while_it_has_no_hca(lab):
    def log_size():
        return int(lab.sh("node1", "wc -c </var/log/opensm.log"))

    lab.must("node", "unplug", "node1")
    eventually(lambda: log_size() == log_size(), "the log to stop growing")
    assert log_size() < 32 << 20
    lab.must("node", "plug", "node1")
    lab.must("wait")
    assert is_unharmed(lab)
