# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""weft diagnose and weft top under stock OpenSM. Each fault's place is drawn by a seed."""

import contextlib
import os
import pty
import random
import re
import subprocess

import pytest

from labs import EXAMPLES, eventually

FABRIC = "spine-leaf:16,leaves=4,spines=4,links=1,rate=100M"


@pytest.fixture(params=[1, pytest.param(2, marks=pytest.mark.long),
                        pytest.param(3, marks=pytest.mark.long)])
def dice(request):
    return random.Random(f"{request.node.originalname} {request.param}")


def any_host(dice):
    return f"node{dice.randint(1, 16)}"


def any_uplink(dice):
    return f"switch{dice.randint(1, 4)}:{dice.randint(5, 8)}"


def diagnose(lab, *options):
    result = lab.json("diagnose", *options)
    assert result["healthy"] == (result["findings"] == [])
    return [(each["kind"], each["place"]) for each in result["findings"]]


def glance(lab):
    return diagnose(lab, "--time", "500ms")


@contextlib.contextmanager
def damaging_what_a_host_receives(lab, dice, kind, words, more_hits_than):
    """Under a ring of traffic. Gives the host's port."""
    lab.up_without_guests(FABRIC)
    host = any_host(dice)
    lab.must("traffic", "start", "ring")
    with lab.fault(f"{kind} {host} {words} direction=in") as fault:
        eventually(lambda: fault.hits > more_hits_than, "the fault's hits")
        yield f"{host}:1"


def test_it_is_silent_on_a_healthy_fabric_under_load(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    own_lab.must("traffic", "start", "permutation", "--seed", dice.randrange(1000))
    result = own_lab.weft("diagnose")
    assert (result.returncode, result.stdout) == (0, "")
    assert all(line.startswith("weft: not checked: ") for line in result.stderr.splitlines())
    assert all(flow["bytes"] > 0 for flow in own_lab.json("traffic", "list")["flows"])


@pytest.mark.parametrize("example", ["torus", "tenants"])
def test_it_is_silent_on_the_example_labs(own_lab, example):
    own_lab.up_without_guests(EXAMPLES / example / "lab.toml")
    assert glance(own_lab) == []


def test_it_says_what_it_has_not_checked(own_lab):
    own_lab.up_without_guests("star:4,rate=100M")
    assert "4 of the 4 links" in own_lab.json("diagnose", "--time", "100ms")["unchecked"][0]
    own_lab.must("traffic", "start", "ring")
    result = own_lab.weft("diagnose")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_aggregation_nodes_make_no_credit_loop(own_lab, tmp_path):
    """minhop's paths between those of a fat tree's spines go down and up again."""
    text = own_lab.must("topology", "spine-leaf:8,leaves=4,spines=4,links=1")
    for number in range(1, 9):
        switch, node = f"{0x0600020000000000 + (number << 16):016x}", f"{0xa00 + number:016x}"
        heading = rf'Switch\t\d+( "S-{switch}".*\n)'
        text = re.sub(heading, rf'Switch\t41\1[41] "H-{node}"[1]\n', text)
        text += f'\nCa 1 "H-{node}" # "Mellanox Technologies Aggregation Node"\n'
    (tmp_path / "cluster.txt").write_text(text)
    own_lab.up_without_guests(tmp_path / "cluster.txt")
    assert glance(own_lab) == []
    assert len(own_lab.json("traffic", "run", "ring", "--bytes", "4K")["flows"]) == 8
    assert own_lab.mad("ibhosts").count("Aggregation Node") == 8
    own_lab.must("down")
    assert own_lab.json("sim", tmp_path / "cluster.txt", "ring-allreduce")["hosts"] == 8


def test_paths_whose_service_level_has_no_lane_on_an_idle_fabric(own_lab, tmp_path):
    (tmp_path / "opensm.conf").write_text(
        "qos TRUE\nqos_swe_vlarb_high 1:1\nqos_swe_vlarb_low 1:1\n"
    )
    own_lab.up_without_guests("star:2", "--sm-config", tmp_path)
    assert glance(own_lab) == [("unreachable", "switch1:1"), ("unreachable", "switch1:2")]


def test_a_black_hole(own_lab, dice):
    with damaging_what_a_host_receives(own_lab, dice, "black-hole", "", 30) as port:
        assert ("black-hole", port) in diagnose(own_lab)


def test_a_degraded_link(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    port = any_uplink(dice)
    with own_lab.fault(f"degrade {port} width=1x"):
        own_lab.must("wait")
        assert glance(own_lab) == [("degraded", port)]
        result = own_lab.weft("diagnose", "--time", "1ms")
    assert result.returncode == 1
    assert re.fullmatch(f"degraded at {port}: .* 1xHDR, .* 4xHDR. Next, .*\n", result.stdout)


def test_a_flapping_link(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    port = any_uplink(dice)
    with own_lab.fault(f"flap {port} down=1s up=2s"):
        found = diagnose(own_lab)
    # It may have caught OpenSM between two routings.
    assert [each for each in found if each[0] != "unreachable"] == [("flapping", port)]


def test_a_high_bit_error_rate(own_lab, dice):
    with damaging_what_a_host_receives(own_lab, dice, "bit-errors", "rate=1e-7", 2) as port:
        assert glance(own_lab) == [("bit-errors", port)]


def test_a_congestion_tree(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    host = any_host(dice)
    own_lab.must("traffic", "start", "incast", host)
    (finding,) = own_lab.json("diagnose")["findings"]
    assert (finding["kind"], finding["place"]) == ("congestion", own_lab.port(host)["peer"]["name"])
    assert {f"node{number}:1" for number in range(1, 17)} < set(finding["related"])


def test_a_hole_in_a_forwarding_table(own_lab, dice, tmp_path):
    own_lab.up_without_guests(FABRIC, "--sm-config", tmp_path)
    leaf, lid = f"switch{dice.randint(1, 4)}", own_lab.port(any_host(dice))["lid"]
    dump = tmp_path / "lfts.dump"
    own_lab.must("routes", "save", "--dump", dump)
    entry = rf"(?s)(\('{leaf}'\).*?\n0x{lid:04x}) \d+"
    dump.write_text(re.sub(entry, r"\1 000", dump.read_text(), count=1))
    own_lab.weft("sm", "reload")
    assert glance(own_lab) == [("unreachable", leaf)]


def test_a_host_that_is_cut_off(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    port = own_lab.port(any_host(dice))
    own_lab.must("link", "down", port["name"])
    expected = [("link-down", port["peer"]["name"]), ("unreachable", port["name"])]
    assert glance(own_lab) == expected


def test_a_credit_loop(own_lab, dice):
    size = dice.randint(5, 9)
    own_lab.up_without_guests(f"torus:{size}")
    (finding,) = own_lab.json("diagnose", "--time", "100ms")["findings"]
    assert finding["kind"] == "credit-loop"
    cycle, ports = [finding["place"], *finding["related"]], own_lab.ports()
    assert [ports[port]["peer"]["node"] for port in cycle] == [
        port.split(":")[0] for port in cycle[1:] + cycle[:1]
    ] and len(cycle) == size


def test_a_credit_loop_among_more_than_2048_ports(own_lab):
    own_lab.up_without_guests("torus:9,hosts=230")
    assert [kind for kind, _ in diagnose(own_lab, "--time", "100ms")] == ["credit-loop"]


@pytest.mark.long
def test_a_doubled_manager_and_then_a_missing_one(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    host = any_host(dice)
    command = own_lab.command("mad", "--from", host, "--", "opensm", "-f", "/dev/null")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as rival:
        try:
            # A host's GUID is the lower, so it takes over.
            eventually(lambda: glance(own_lab) == [("doubled-manager", "switch1")], "the handover")
            own_lab.must("sm", "stop")
            eventually(lambda: glance(own_lab) == [], "one manager")
        finally:
            rival.terminate()
    eventually(lambda: glance(own_lab) == [("missing-manager", f"{host}:1")], "none")


def test_a_partition_mismatch(own_lab, dice, tmp_path):
    def configure(members):
        guids = ", ".join(f"0x060001{number:06x}0001" for number in members)
        (tmp_path / "partitions.conf").write_text(
            f"Default=0x7fff : ALL=full;\njob=0x10, defmember=full : {guids};\n"
        )

    sender, receiver, third = dice.sample(range(1, 17), 3)
    configure([sender, receiver, third])
    own_lab.up_without_guests(FABRIC, "--sm-config", tmp_path)
    own_lab.must("traffic", "start", "pairs", f"node{sender}", f"node{receiver}", "--pkey", "0x10")
    configure([sender, third])
    own_lab.must("sm", "reload")
    assert diagnose(own_lab) == [("partition-mismatch", f"node{receiver}:1")]


@pytest.mark.parametrize("topology, options", [
    ("star:5", ""), ("back-to-back", ""), ("spine-leaf:30", ""), ("fat-tree:50", ""),
    ("fat-tree:54,levels=3", "routing_engine ftree"), ("rail:12,unit=4", ""),
    ("rail:12,unit=4,levels=3", "routing_engine updn"),
    ("dragonfly:72", "routing_engine dfsssp\nqos TRUE"),
    ("torus:4x5", "routing_engine dfsssp\nqos TRUE"),
])
def test_it_is_silent_on_each_generator(own_lab, tmp_path, topology, options):
    (tmp_path / "opensm.conf").write_text(options + "\n")
    own_lab.up_without_guests(topology, "--sm-config", tmp_path)
    assert diagnose(own_lab, "--time", "1ms") == []


def test_duplicates_a_slow_cable_and_what_to_do_next(own_lab, dice):
    own_lab.up_without_guests(FABRIC)
    copy, original = (f"node{number}" for number in dice.sample(range(1, 17), 2))
    port, lid = any_uplink(dice), own_lab.port(original)["lid"]
    for fault, kind, place, evidence in [
        (f"delay {port} time=2ms", "slow-cable", port, r"RoundTrip:\.+10000\d\d\b"),
        (f"duplicate-lid {copy} of={original}", "duplicate-lid", f"{copy}:1",
         rf"(?ms)^CA +{lid} .*^CA +{lid} "),
        (f"duplicate-guid {copy} of={original}", "duplicate-guid", f"{copy}:1", "Disabled"),
        (f"degrade {port} width=1x", "degraded", port, r"LinkWidthActive:\.+1X"),
    ]:
        with own_lab.fault(fault):
            if kind != "duplicate-guid":
                own_lab.must("wait")
            finding = own_lab.json("diagnose", "--time", "300ms")["findings"][0]
            assert (finding["kind"], finding["place"]) == (kind, place) and finding["advice"]
            assert re.search(evidence, own_lab.mad("; ".join(finding["commands"])))
        own_lab.must("reset")
        assert glance(own_lab) == []
    own_lab.must("traffic", "run", "pairs", copy, original, "--bytes", "64K")


def test_a_member_that_does_not_exist_and_a_lane_with_no_weight(own_lab, tmp_path):
    (tmp_path / "partitions.conf").write_text(
        "Default=0x7fff, ipoib, mtu=5 : ALL=full; # 0x99\n"
        "job = 0x10, defmember=full :\n  mgid=ff12:401b::1,sl=0\n"
        "  0x0600010000010001=limited, 0x0600010000020000,\n  0x123 = full, SELF ;\n"
    )
    (tmp_path / "opensm.conf").write_text(
        "qos TRUE\nqos_sl2vl 0,1,2,0,0,0,0,0,0,0,0,0,0,0,0,15\n"
        "qos_vlarb_high 0:0\nqos_vlarb_low 0:64,1:64\n"
    )
    own_lab.up_without_guests("star:2", "--sm-config", tmp_path)
    findings = own_lab.json("diagnose", "--time", "1ms")["findings"]
    assert [(each["kind"], each["place"], each["related"]) for each in findings] == [
        ("unknown-member", "partitions.conf:4", ["node2:1"]),
        ("unknown-member", "partitions.conf:5", []),
        ("unweighted-lane", "switch1:1", ["node1:1"]),
    ]
    assert "map to VL2, with no weight" in findings[2]["message"]
    assert "WEIGHT" in own_lab.mad("; ".join(findings[2]["commands"]))


def test_a_cable_in_the_wrong_spine(own_lab):
    own_lab.up_without_guests(FABRIC)
    own_lab.must("link", "remove", "switch2:6")
    own_lab.must("link", "add", "switch2:6", "switch8:5")
    own_lab.must("wait")
    (finding,) = own_lab.json("diagnose", "--time", "1ms")["findings"]
    assert (finding["kind"], finding["place"]) == ("miscabled", "switch2:6")
    assert finding["message"].endswith("it should go to switch6")


def test_top_ranks_the_busiest_and_the_sickest(own_lab):
    own_lab.up_without_guests("star:4,rate=100M")
    own_lab.must("traffic", "start", "pairs", "node1", "node2")
    with own_lab.fault("link-down node4"):
        top = own_lab.json("top", "--rows", 2)
    assert {each["name"] for each in top["busiest"]} == {"node1:1", "switch1:2"}
    assert 0 < top["busiest"][0]["transmit_bits_per_second"] < 120e6
    assert {"node4:1", "switch1:4"} & {each["name"] for each in top["sickest"]}
    assert (top["ports"], top["active_ports"]) == (8, 6)


def test_top_on_a_terminal_keeps_descriptions_text(own_lab, hostile_topology):
    own_lab.up_without_guests(hostile_topology)
    own_lab.must("traffic", "start", "ring")
    ours, theirs = pty.openpty()
    command = own_lab.command("top", "--interval", "100ms")
    with subprocess.Popen(command, stdin=theirs, stdout=theirs) as top:
        os.close(theirs)
        screen = b""
        with open(ours, "r+b", 0) as terminal, contextlib.suppress(OSError):  # when it has ended
            while screen.count(b"q quits") < 2:
                screen += terminal.read(65536)
            terminal.write(b"q")
            while more := terminal.read(65536):
                screen += more
    assert top.returncode == 0 and screen.endswith(b"\x1b[?1049l")
    assert b"BUSIEST" in screen and b"<img src=x" in screen and b"\x1b]" not in screen
