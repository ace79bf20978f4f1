# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The oldest kernel that the driver supports, Debian 12's, beside the default one."""

import pytest

from kernels import failure_messages
from labs import EXAMPLES
from workloads import (
    break_the_pcie_link, check_recovery, replace_the_device, run_selftest, transfer_on_both_ports,
)

LAB_OPTIONS = [str(EXAMPLES / "both-links.toml"), "--kernel", "node2=oldstable"]


def test_bytes_cross_both_kinds_of_port(lab):
    assert lab.sh("node2", "uname -r").startswith("6.1.")
    transfer_on_both_ports(lab)


@pytest.mark.parametrize("program", ["memory_test", "queues_test"])
def test_selftest(lab, program):
    run_selftest(lab, "node2", program)


def test_recovery_from_a_pcie_error(lab):
    replace_the_device(lab, break_the_pcie_link)
    check_recovery(lab)
    failure_messages(lab)
