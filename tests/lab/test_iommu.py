# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Guests behind QEMU's intel-iommu, where each buffer is mapped for the HCA and unmapped again."""

import pytest

from labs import BUILT_TESTS
from workloads import (
    NVME_CONNECT, NVME_TARGET, NVME_VERIFY, TRANSFER, run_selftest, write_between_accelerators,
)

LAB_OPTIONS = ["--iommu", "--accelerator", "--kernel", "node2=latest", "--cpus", "2"]
pytestmark = pytest.mark.long


def test_the_hcas_addresses_are_translated(lab):
    for node in "node1", "node2":
        assert lab.sh(node, "cat /sys/class/infiniband/weft0/device/iommu_group/type") == "DMA\n"


@pytest.mark.parametrize("node", ["node1", "node2"])
@pytest.mark.parametrize(
    "program",
    [
        "peer_memory_test",
        *[pytest.param(name, marks=pytest.mark.long)
          for name in ("paging_test", "memory_test", "queues_test", "hostile_test")],
    ],
)
def test_selftest(lab, node, program):
    run_selftest(lab, node, program)


def test_each_operation_with_pinned_memory_and_on_demand(lab):
    with lab.crossing() as crossed:
        lab.pair(f"{TRANSFER} 8")
    assert crossed["node1"] > 4 * 2**23 and crossed["node2"] > 2**23
    for node in "node1", "node2":
        lab.sh(node, f"{BUILT_TESTS}/selftests/paging_test -t each_operation_faults_at_both_ends")


def test_accelerators(lab):
    write_between_accelerators(lab)


def test_the_kernels_clients(lab):
    lab.sh("node1", f"ping -c 3 -i 0.2 -s 20000 node2-ib; {NVME_TARGET}")
    with lab.crossing() as crossed:
        lab.sh("node2", f"{NVME_CONNECT}{NVME_VERIFY} --size=8M; nvme disconnect -n disk")
    assert min(crossed.values()) > 7 * 2**20
