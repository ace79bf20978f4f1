# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""rdma-core's own test suite, as the image has it."""

import re

import pytest

from workloads import NUMVFS, check_pyverbs, run_pyverbs

LAB_OPTIONS = ["star:1", "--vfs", "node1=1"]


@pytest.mark.debug_kernel
def test_no_failure_and_no_skip_without_a_reason(lab):
    check_pyverbs(lab, "weft0")


@pytest.mark.long
def test_the_same_on_a_vf(lab):
    script = f"""echo 1 >{NUMVFS}; ip address add 10.80.0.1/24 dev ib1; ip link set ib1 up
        until grep -q 1 /sys/class/net/ib1/carrier; do sleep 0.2; done"""
    lab.sh("node1", script)
    check_pyverbs(lab, "weft1")
    lab.sh("node1", f"echo 0 >{NUMVFS}")


@pytest.mark.long
def test_more_pass_than_on_soft_roce(module_lab):
    ours = run_pyverbs(module_lab, "--dev weft0")
    module_lab.sh("node1", "modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0")
    # The suite crashes on Soft-RoCE, so there each file that is no vendor's own runs by itself.
    files = module_lab.sh("node1", "cd /usr/src/rdma-core; ls tests/test_*.py").split()
    names = [file[:-3].replace("/", ".") for file in files if not re.search("mlx5|efa|cuda", file)]
    theirs = 0
    for name in names:
        passed, skips, summary = run_pyverbs(module_lab, f"--dev rxe0 --gid 1 {name}")
        print(f"{name}: {passed} passed, {len(skips)} skipped: {summary.split() or 'crashed'}")
        theirs += passed
    print(f"weft: {ours[0]} passed; Soft-RoCE: {theirs} passed")
    assert ours[0] > theirs > 0
