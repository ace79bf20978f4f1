# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Adaptive routing, congestion control and reduction, on the traffic of four guests."""

import contextlib
import os
import re
import subprocess

import pytest

from labs import BUILT_TESTS, TIMEOUT, TOP, WEFT, decode, eventually
from workloads import TRANSFER, last_words, ping_pong, wait_for_traffic

LAB_OPTIONS = [
    "spine-leaf:4,leaves=2,spines=4,links=1", "--sm", "native", "--memory", "768M",
    "--sm-config", TOP / "examples/sim/congestion-control", "--adaptive-routing", "0",
]
NODES = ["node1", "node2", "node3", "node4"]
SPINES = ["switch3", "switch4", "switch5", "switch6"]


def counter(lab, node, name):
    return int(lab.sh(node, f"cat /sys/class/infiniband/weft0/ports/1/hw_counters/{name}"))


def spine_bytes(lab):
    ports = lab.ports()
    return [ports[f"{spine}:2"]["counters"]["transmit_bytes"] for spine in SPINES]


def recipe(lab, name, *arguments):
    return subprocess.run(
        [TOP / "examples/recipes" / name, *arguments], check=True, text=True, timeout=TIMEOUT,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        env=os.environ | {"WEFT_LAB": lab.name, "PATH": f"{WEFT.parent}:{os.environ['PATH']}"},
    ).stdout


def test_one_connection_uses_every_spine_and_its_bytes_stay_intact(lab):
    before = spine_bytes(lab)
    output = recipe(lab, "adaptive-routing")
    assert output.count("50 iters") == 2 and "invalid data" not in output
    assert all(now > then + 10 * 2**20 for now, then in zip(spine_bytes(lab), before))

    with lab.fault("delay switch4 time=100us lane=data"):
        lab.pair(f"{TRANSFER} 8", nodes=("node3", "node1"))
    assert counter(lab, "node3", "rx_early") > 100 and counter(lab, "node1", "rx_early") > 100

    assert lab.must("routes", "adaptive", "none") == "none\n"
    before = spine_bytes(lab)
    lab.pair(f"{TRANSFER} 2", nodes=("node3", "node1"))
    assert sum(now > then + 2**16 for now, then in zip(spine_bytes(lab), before)) == 1
    assert lab.json("routes", "adaptive", "0,3") == {"service_levels": [0, 3]}


def test_traffic_steps_round_dead_links_with_no_manager(lab):
    in_the_table = lab.route("node1", "node3")[2]
    with ping_pong(lab, ("node1", "node3")), lab.fault("dead-sm"):
        with lab.fault(f"link-down {in_the_table}"):
            wait_for_traffic(lab, "node3", 2**24)
    lab.must("wait")


def test_stock_tools_set_and_read_congestion_control(lab):
    ports = lab.ports()
    host, leaf = ports["node1:1"]["lid"], ports["switch1:1"]["lid"]

    def query(words):
        return lab.sh("node2", f"ibccquery {words}")

    assert re.search(r"Marking_Rate:\.+4\n", query(f"SS {leaf}"))
    assert re.search(r"CCTI_Timer:\.+10\n", query(f"CS {host}"))
    table = query(f"CT {host}")
    assert re.findall(r"CCT_Multiplier:\.+(\d+)", table) == [str(index) for index in range(128)]
    assert re.search(r"ControlTableCap:\.+2\n", query(f"CI {host}"))

    lab.sh("node2", f"ibccconfig SP {leaf} 2 1 0 9 1 77")
    assert re.search(r"Threshold:\.+0x09\n.*\n.*Marking_Rate:\.+77\n", query(f"SP {leaf} 2"))
    lab.sh("node2", f"ibccconfig CK {host} 0x1234 1 0 0")
    assert lab.weft("exec", "node2", "--", "ibccquery", "-t", 50, "CI", host).returncode != 0
    assert "0x0000000000001234" in query(f"-c 0x1234 CK {host}")
    lab.sh("node2", f"ibccconfig -c 0x1234 CK {host} 0 0 0 0")


def test_a_guest_is_told_of_congestion(lab, tmp_path):
    ports = lab.ports()
    lab.must("link", "set", "node3:1", "rate=1G")
    with lab.capturing("node1:1", tmp_path / "marks.pcap"):
        lab.pair(f"{TRANSFER} 1", nodes=("node3", "node1"))
    lab.must("link", "set", "node3:1", "rate=unlimited")
    marks = counter(lab, "node3", "rx_fecn")
    assert marks > 20 and counter(lab, "node1", "rx_becn") > 20
    packets = decode(tmp_path / "marks.pcap", "infiniband.bth.opcode", "_ws.malformed")
    assert packets.count(["128", ""]) > 20 and not any(malformed for _, malformed in packets)
    log = lab.mad(f"ibccquery CL {ports['switch2:1']['lid']}")
    assert re.search(rf"SLID:\.+{ports['node1:1']['lid']}\n", log)
    assert "Local_QP_CN_Entry" in lab.mad(f"ibccquery CL {ports['node1:1']['lid']}")


@contextlib.contextmanager
def job(lab, number, rounds):
    with contextlib.ExitStack() as stack:
        command = f"exec {BUILT_TESTS}/lab/programs/reduce {number} {{}} 4 {rounds}"
        yield [
            stack.enter_context(lab.start(node, command.format(rank)))
            for rank, node in enumerate(NODES)
        ]


def reductions(lab, key="reductions"):
    return {each["name"]: each[key] for each in lab.json("reductions")["switches"]}


def test_the_library_sums_in_spite_of_loss(lab):
    with lab.fault("loss switch1 rate=1% lane=data"), job(lab, 1, 3) as members:
        assert [last_words(member) for member in members] == ["right\n"] * 4
    chunks = 3 * (137 + 1) + 1
    assert reductions(lab) == {"switch1": chunks, "switch2": chunks, "switch3": chunks}
    assert reductions(lab, "repeats")["switch1"] > 0
    eventually(lambda: not any(reductions(lab, "trees").values()), "the tree to go")


def test_a_member_that_is_killed_is_an_error_to_the_others(lab):
    with job(lab, 2, 10**6) as members:
        wait_for_traffic(lab, "node4")
        lab.sh("node4", "kill -KILL $(pidof reduce)")
        assert [last_words(member) for member in members[:3]] == ["ECONNRESET\n"] * 3


def test_so_is_a_dead_switch(lab):
    with job(lab, 3, 10**6) as members:
        wait_for_traffic(lab, "node4")
        with lab.fault("dead-switch switch3"):
            assert [last_words(member) for member in members] == ["EHOSTUNREACH\n"] * 4
    lab.must("wait")


@pytest.mark.long
def test_an_unmodified_mpi_program(lab):
    before = reductions(lab, "bytes")
    output = recipe(lab, "reduction", "-x", "WEFT_MPI_PKEY=5")
    assert "all is right on 4 ranks" in output and "goes without the switches" in output
    assert reductions(lab, "bytes") == before

    output = recipe(lab, "reduction")
    assert "all is right on 4 ranks" in output and "weft-mpi" not in output
    # Two ranks' doubles twice over, their longs and their counts; and the broadcast.
    given = 2 * (2 * 800_000 + 8 + 4)
    after = reductions(lab, "bytes")
    assert [after[leaf] - before.get(leaf, 0) for leaf in ("switch1", "switch2")] == [
        given + 400_000, given
    ]
