# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A host with two HCAs of two ports each, under a subnet manager that gives each port two LIDs."""

import pytest

from kernels import kernel_complaints
from labs import BUILT_TESTS
from workloads import last_words

LAB_OPTIONS = ["star:1,hcas=2,ports=2", "--sm", "none", "--memory", "2G"]
pytestmark = pytest.mark.debug_kernel


@pytest.fixture(scope="module")
def subnet(module_lab):
    module_lab.sh("node1", "opensm --lmc 1 --daemon")
    module_lab.must("wait", "--active")


@pytest.fixture
def lab(module_lab, subnet):
    """It is not reset, which would end that OpenSM."""
    yield module_lab
    assert kernel_complaints(module_lab) == []


def test_each_port_has_its_own_addresses(lab):
    assert lab.sh("node1", "cat /sys/class/infiniband/*/node_desc") == "node1 HCA-1\nnode1 HCA-2\n"
    for file in "lid", "gids/0":
        assert len(set(lab.sh("node1", f"cat /sys/class/infiniband/*/ports/*/{file}").split())) == 4
    assert lab.sh("node1", "cat /sys/class/infiniband/*/ports/*/lid_mask_count") == "1\n" * 4


def test_a_ports_second_lid_reaches_it(lab):
    lid = lab.port("node1", 2)["lid"]
    assert "HCA-1" in lab.sh("node1", f"smpquery nodedesc {lid + 1}")


@pytest.mark.parametrize(
    "client, switch_port", [("-d weft0 -i 2", 2), ("-d weft1 -i 1 -g 0", 3), ("-d weft1 -i 2", 4)]
)
def test_traffic_takes_the_port_that_it_is_given(lab, client, switch_port):
    def received():
        return lab.counters("switch1", switch_port)["receive_bytes"]

    before = received()
    command = "ibv_rc_pingpong -c -e -n 100"
    server = f"{command} -d weft0 -i 1" + (" -g 0" if "-g" in client else "")
    with lab.start("node1", server) as process:
        lab.wait_for_port("node1", 18515)
        assert "100 iters" in lab.sh("node1", f"{command} {client} localhost")
        assert "invalid data" not in last_words(process)
    assert received() - before >= 100 * 4096


def test_second_lids_and_failing_over_to_the_other_port(lab):
    before = lab.counters("switch1", 4)["receive_bytes"]
    lab.sh("node1", f"{BUILT_TESTS}/lab/programs/ports")
    assert lab.counters("switch1", 4)["receive_bytes"] - before > 2**20


@pytest.mark.skipif(
    "config.getoption('--debug-kernel')",
    reason="its checkers would have to follow a million pinned pages and 200,000 objects",
)
@pytest.mark.long
def test_the_largest_sizes(lab):
    """Between the two HCAs."""
    before = lab.counters("switch1", 3)["transmit_bytes"]
    lab.sh("node1", f"{BUILT_TESTS}/lab/programs/scale")
    assert lab.counters("switch1", 3)["transmit_bytes"] - before > 2**31
