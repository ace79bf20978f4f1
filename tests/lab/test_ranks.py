# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""One lab in several processes, with MPI between them."""

import os
import re
import signal
import subprocess

import pytest

from labs import TIMEOUT, PERFTEST_PORT, TOP, Lab, eventually, perftest_rows, records_of
from splits import MPIRUN, part_of, rank_command, split
from workloads import TRANSFER, last_words

SHAPE = "spine-leaf:6,leaves=3,spines=2,links=2"


def run(ranks, *arguments, lab=None):
    command = [*MPIRUN, "-n", str(ranks), *rank_command(lab or Lab("ranks"), *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, input="")


def test_opensm_sees_one_fabric_and_follows_a_cable_that_crosses(own_lab):
    lab = own_lab
    lab.up_without_guests(SHAPE)
    whole = re.sub(r"lid \d+", "", lab.mad("ibnetdiscover"))
    lab.must("down")
    with split(lab, 3, SHAPE, "--vm", "none"):
        assert records_of(re.sub(r"lid \d+", "", lab.mad("ibnetdiscover"))) == records_of(whole)
        last = part_of(lab, 2)
        assert last.ports().keys() == lab.ports().keys()
        lab.must("link", "down", "switch3:3")
        eventually(lambda: lab.port("switch4", 5)["state"] == "Down", "the far end to go down")
        last.must("link", "up", "switch3:3")
        eventually(lambda: last.port("switch3", 3)["state"] == "Active", "OpenSM")


def test_bytes_and_perftest_cross_the_cut(own_lab):
    lab, far = own_lab, part_of(own_lab, 1)
    with split(lab, 2, "spine-leaf:4", "--vm", "node1", "--vm", "node4", "--share", f"{TOP}:ro"):

        def across(command):
            with far.start("node4", command) as server:
                far.wait_for_port("node4", PERFTEST_PORT)
                said = lab.sh("node1", f"{command} node4")
                last_words(server)
            server.wait().check()
            return said

        assert lab.sh("node1", "until ssh node4 hostname; do sleep 1; done") == "node4\n"
        assert "rank 1's" in lab.weft("exec", "node4", "--", "true").stderr
        moved = int(across(f"ACK_TIMEOUT=18 {TRANSFER} bytes").split()[0])
        assert far.counters("node4")["receive_bytes"] > moved > 2**26
        with far.fault("slow node4 rate=400M"):
            waited = lab.counters("node1")["transmit_wait_ns"]
            assert perftest_rows(across("ib_write_bw -n 500 -u 20"))[0][:2] == [65536, 500]
            assert lab.counters("node1")["transmit_wait_ns"] > waited + 2e8
        for part in lab, far:
            assert all(p["counters"]["transmit_discards"] == 0 for p in part.ports().values())


@pytest.mark.parametrize("victim", ["weft-rank", "weft-fabric"])
def test_a_lost_rank_ends_the_lab_and_is_named(own_lab, victim):
    with split(own_lab, 3, SHAPE, "--vm", "none") as job:
        if victim == "weft-fabric":
            process = part_of(own_lab, 1).process(victim)
        else:
            part = next(pid for pid, line in own_lab.processes().items() if "--rank=1/" in line)
            with open(f"/proc/{part}/stat") as stat:
                process = int(stat.read().split()[3])
        os.kill(process, signal.SIGKILL)
        assert "weft: the lab has lost a rank: rank 1 on " in job.communicate(timeout=TIMEOUT)[1]
        assert job.returncode != 0


def test_the_commands_status_is_the_jobs(own_lab):
    for status in 0, 7:
        result = run(2, SHAPE, "--vm", "none", "--", "sh", "-c", f"exit {status}", lab=own_lab)
        assert result.returncode == status and "lost" not in result.stderr, result.stderr


def test_a_scenario_and_captures_reach_another_rank(own_lab, tmp_path):
    (tmp_path / "faults.toml").write_text('version = 1\nfaults = ["link-down node6"]\n')
    options = ["--scenario", tmp_path / "faults.toml", "--capture", "node5:1", "--keep", tmp_path]
    script = "weft traffic run pairs node1 node5 --bytes 1M; weft status node6; exit 3"
    result = run(2, SHAPE, "--vm", "none", *options, "--", "sh", "-c", script, lab=own_lab)
    assert result.returncode == 3 and re.search("node6:1.*Down", result.stdout), result.stderr
    assert (tmp_path / "node5-1.pcap").stat().st_size > 256 * 512


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["star:1"], "2 ranks and only 1 hosts"),
        (["star:2", "--vfs", "node1=2"], "cannot have --vfs"),
    ],
)
def test_what_cannot_be_split_is_refused(arguments, words):
    result = run(2, *arguments)
    assert result.returncode != 0 and words in result.stderr


def test_ranks_that_disagree_are_refused(own_lab):
    one, other = (rank_command(own_lab, f"star:{hosts}", "--vm", "none") for hosts in (4, 5))
    command = [*MPIRUN, "-n", "1", *one, ":", "-n", "1", *other]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode != 0 and "different topologies" in result.stderr
