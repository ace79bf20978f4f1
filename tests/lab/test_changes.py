# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Changing a running fabric and its manager's configuration, under traffic between its hosts."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from labs import EXAMPLES, decode, eventually


def flows(lab, *arguments):
    return lab.json("traffic", *arguments)["flows"]


def see_progress(lab):
    """Every flow moves on by more than it can have had outstanding."""
    goals = [flow["bytes"] + 2**20 for flow in flows(lab, "list")]

    def have_moved():
        now = flows(lab, "list")
        assert {flow["state"] for flow in now} == {"running"}
        return all(flow["bytes"] > goal for flow, goal in zip(now, goals))

    eventually(have_moved, "the flows to move")


def test_an_incast_of_32_drops_nothing(own_lab):
    own_lab.up_without_guests("spine-leaf:33,rate=5G")
    done = flows(own_lab, "run", "incast", "node1", "--bytes", "4M")
    assert [(flow["state"], flow["bytes"]) for flow in done] == [("done", 4 << 20)] * 32
    counters = {name: port["counters"] for name, port in own_lab.ports().items()}
    assert 32 * 1024 <= counters["node1:1"]["receive_packets"] < 32 * 1024 + 16  # and a few MADs
    assert not any(each["transmit_discards"] for each in counters.values())
    assert counters["node33:1"]["transmit_wait_ns"] > 0


def test_adaptive_routing_over_slowed_cables_sends_nothing_twice(own_lab):
    own_lab.up_without_guests(
        "spine-leaf:16,leaves=2,spines=2,links=1,rate=100M", "--adaptive-routing", 0
    )
    before = own_lab.ports()
    own_lab.must("traffic", "run", "permutation", "--bytes", "4M")
    for name, port in own_lab.ports().items():
        sent = port["counters"]["transmit_bytes"] - before[name]["counters"]["transmit_bytes"]
        assert name.startswith("switch") or 1 < sent / (4 << 20) < 1.02


def test_two_lanes_share_a_link_by_opensms_weights(own_lab):
    def sent_after(least):
        eventually(lambda: flows(own_lab, "list")[0]["bytes"] > least, "the first flow")
        return [flow["bytes"] for flow in flows(own_lab, "list")]

    own_lab.up_without_guests(EXAMPLES / "tenants/lab.toml")
    for sl, source in enumerate(["node4", "node5"]):
        own_lab.must("traffic", "start", "pairs", source, "node6", "--pkey", "0x20", "--sl", sl)
    before = sent_after(0)
    after = sent_after(before[0] + (32 << 20))
    assert (after[1] - before[1]) / (after[0] - before[0]) == pytest.approx(3, rel=0.05)


def test_tenants_stay_apart(own_lab):
    own_lab.up_without_guests(EXAMPLES / "tenants/lab.toml")
    attempts = [("0x10", "node2", "node1"), ("0x10", "node2", "node3")]
    attempts += [("0x7fff", "node1", "node4")]
    for pkey, *pair in attempts:
        own_lab.must("traffic", "start", "pairs", *pair, "--pkey", pkey, "--bytes", "4K")
    refused = own_lab.weft("traffic", "run", "pairs", "node1", "node4", "--pkey", "0x10")
    assert refused.returncode == 2 and "node4 is not in the partition 0x0010" in refused.stderr
    eventually(lambda: "running" not in own_lab.weft("traffic", "list").stdout, "the retries")
    assert [flow["state"] for flow in flows(own_lab, "stop")] == ["done"] + ["unreachable"] * 2
    assert own_lab.counters("switch1", 3)["constraint_errors"] == 8
    assert "Bad P_Key (switch external port)" in own_lab.opensm_log()


def test_a_cyclic_routing_deadlocks_and_the_lifetimes_clear_it(own_lab, tmp_path):
    def discards():
        return sum(port["counters"]["transmit_discards"] for port in own_lab.ports().values())

    def is_jammed():
        waits = [own_lab.counters("switch1", 2) for _ in range(2)]
        return waits[1]["transmit_wait_ns"] > 10**9 and (
            waits[0]["transmit_packets"] == waits[1]["transmit_packets"]
        )

    (tmp_path / "opensm.conf").write_text("packet_life_time 20\nhead_of_queue_lifetime 20\n")
    # minhop's paths go round a ring.
    own_lab.up_without_guests("torus:5,rate=1G", "--sm-config", tmp_path)
    own_lab.must("routes", "save", tmp_path / "routes")
    report = own_lab.weft("routes", "diff", tmp_path / "routes")
    assert report.returncode == 1 and len(re.findall(r"  switch\d:\d VL0", report.stdout)) == 5

    two_on = [f"node{(host + step) % 5 + 1}" for host in range(5) for step in (0, 2)]
    own_lab.must("traffic", "start", "pairs", *two_on * 2)
    eventually(is_jammed, "the deadlock")
    assert flows(own_lab, "run", "pairs", "node1", "node3", "--sl", 1)[0]["state"] == "done"
    own_lab.must("traffic", "stop")
    stuck = own_lab.must("traffic", "start", "pairs", "node1", "node3", "--bytes", "1M").strip()
    assert is_jammed() and discards() == 0 and flows(own_lab, "list", stuck)[0]["bytes"] == 0

    (tmp_path / "opensm.conf").write_text("packet_life_time 20\nhead_of_queue_lifetime 12\n")
    own_lab.must("sm", "reload")
    eventually(lambda: discards() > 0, "the lifetimes")
    eventually(lambda: flows(own_lab, "run", "pairs", "node1", "node3")[0]["state"] == "done", "it")
    details = own_lab.mad("for lid in $(ibswitches | grep -o 'lid [0-9]*' | cut -c5-); do "
                          "perfquery -D $lid 255; done")
    assert sum(map(int, re.findall(r"HOQLifetimeLimitDiscards:\.+(\d+)", details))) == discards()


def test_traffic_outlasts_pulled_cables_and_a_dead_spine(own_lab, tmp_path):
    own_lab.up_without_guests("spine-leaf:8,rate=1G")
    own_lab.must("routes", "save", saved := tmp_path / "routes")
    own_lab.must("traffic", "start", "pairs", "node1", "node5", "node2", "node6")
    for change, undo in [("link down switch1:5", "link up switch3:1"),
                         ("node stop switch4", "node start switch4")]:
        own_lab.must(*change.split())
        own_lab.must("wait")
        report = own_lab.json("routes", "diff", saved)
        assert report["after"]["paths"] == 56
        assert report["changed"]["count"] > 0 and report["after"]["balance"]["most"] == 16
        see_progress(own_lab)
        own_lab.must(*undo.split())
        own_lab.must("wait")
    assert {port["state"] for port in own_lab.ports().values()} == {"Active"}

    own_lab.must("node", "stop", "node8")
    report = own_lab.weft("routes", "diff", saved)
    assert report.returncode == 1 and "14 paths lost" in report.stdout


def test_wait_returns_only_when_a_drained_spine_is_routed_round(own_lab, tmp_path):
    own_lab.up_without_guests("fat-tree:648")
    own_lab.must("routes", "save", saved := tmp_path / "routes")
    for spine in "switch40", "switch54":
        own_lab.must("node", "stop", spine)
        own_lab.must("wait")
        report = own_lab.json("routes", "diff", saved)
        assert report["lost"]["count"] == 0 and report["changed"]["count"] > 20000


def test_a_change_of_partitions_that_parts_hosts_is_not_approved(own_lab, tmp_path):
    (config := tmp_path / "config").mkdir()
    own_lab.up_without_guests("star:4", "--sm-config", config)
    own_lab.must("routes", "save", saved := tmp_path / "routes")
    own_lab.must("routes", "save", "--dump", dump := tmp_path / "dump")
    assert own_lab.weft("routes", "diff", dump).stderr == ""
    (config / "partitions.conf").write_text(
        "Default=0x7fff : ALL=limited, SELF=full, 0x0600010000010001=full;\n"
    )
    own_lab.must("sm", "reload")
    result = own_lab.weft("routes", "diff", saved)
    assert result.returncode == 1 and "6 paths lost" in result.stdout
    assert "partitions may part some hosts" in own_lab.weft("routes", "diff", dump).stderr


def test_a_change_to_one_subnet_leaves_the_others_their_prefixes(own_lab, tmp_path):
    (tmp_path / "lab.toml").write_text("""version = 1
        switches = ["a", "b", "c"]
        routers = ["ab", "bc"]
        hosts = ["x", "y", "z"]
        cables = ["x:1 a:1", "y:1 b:1", "z:1 c:1",
                  "ab:1 a:2", "ab:2 b:2", "bc:1 b:3", "bc:2 c:2"]""")
    own_lab.up_without_guests(tmp_path / "lab.toml")
    prefixes = [own_lab.port(host)["gid_prefix"] for host in "yz"]
    own_lab.must("link", "remove", "ab:1")
    own_lab.must("node", "add", "late", "--cable", "c:3")
    own_lab.must("sm", "restart")
    own_lab.must("wait")
    assert [own_lab.port(host)["gid_prefix"] for host in ("y", "late")] == prefixes


def test_a_named_host_takes_part_with_all_its_hcas_but_in_pairs(own_lab):
    def senders(result):
        return sorted(flow["from"] for flow in json.loads(result.stdout)["flows"])

    own_lab.up_without_guests("star:3,hcas=2")
    words = ["node1", "node3", "--bytes", "4K", "--json"]
    everyone = ["node1/1", "node1/2", "node3/1", "node3/2"]
    for pattern in "ring", "permutation":
        assert senders(own_lab.weft("traffic", "run", pattern, *words)) == everyone
    result = own_lab.weft("traffic", "run", "pairs", *words)
    assert senders(result) == ["node1/1"] and "node3 stands for its first HCA" in result.stderr


def test_the_fabric_gives_back_what_traffic_took(own_lab):
    def resident_mib():
        status = Path(f"/proc/{own_lab.process('weft-fabric')}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) >> 10

    own_lab.up_without_guests("fat-tree:128")
    before = resident_mib()
    for _ in range(2):
        own_lab.must("traffic", "start", "all-to-all")
        eventually(lambda: resident_mib() > before + 150, "the traffic")
        own_lab.must("traffic", "stop")
        eventually(lambda: resident_mib() < before + 30, "the memory")


def test_a_fabric_grows_and_a_cable_moves(own_lab):
    own_lab.up_without_guests("star:2")
    own_lab.must("node", "add", "--switch", "annex", "ports=4", "--cable", "switch1:8")
    own_lab.must("node", "add", "late", "speed=EDR")
    own_lab.must("link", "add", "late:1", "annex:2", "length=5m")
    own_lab.must("link", "remove", "node2:1")
    own_lab.must("link", "add", "node2:1", "annex:3")
    own_lab.must("link", "set", "switch1:8", "speed=QDR", "width=1x", "mtu=1024")
    own_lab.must("wait")
    assert re.search(r'\[2\].*"late HCA-1" lid \d+ 4xEDR', own_lab.mad("ibnetdiscover"))
    path = own_lab.mad(f"saquery -p --src-to-dst {own_lab.port('node1')['lid']}:"
                       f"{own_lab.port('late')['lid']}")
    assert re.search(r"mtu\.+0x83\s+rate\.+0x83", path)  # 1,024 bytes, and 10 Gb/s
    own_lab.must("traffic", "run", "all-to-all", "--bytes", "1M")


@pytest.mark.parametrize(
    "command, words",
    [
        ("link down switch1:1 switch1:7", "switch1:7 has no cable"),
        ("link down switch1", "not NODE:PORT"),
        ("link add switch1:7 node1:1", "node1:1 is already cabled to switch1:1"),
        ("link set switch1:1", "any of speed="),
        ("link set switch1:1 sped=EDR", 'no option "sped"'),
        ("node stop node1 node9", 'no node "node9"'),
        ("node unplug switch1", "is a switch"),
        ("node add new --cable switch1:1", "already cabled"),
        ("node add ../x", "no name for a node"),
        ("traffic run pairs node1", "an even number"),
        ("traffic run incast switch1", "not a host"),
        ("traffic run pairs node1 node2 --message-size 2M", "from 1 to 1048576"),
        ("traffic run pairs node1 node2", "node1's port is not Active"),
        ("traffic stop 7", "no job 7"),
        ("capture switch1:9 -w /nonesuch/file", "no port 9"),
        ("routes diff /nonesuch", "cannot read"),
        ("sm reload", "--sm none"),
        ("mad --from nobody -- true", 'no node "nobody"'),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(own_lab, command, words):
    own_lab.must("up", "star:2", "--vm", "none", "--sm", "none")
    before = own_lab.status()
    result = own_lab.weft(*command.split())
    assert result.returncode == 2 and words in result.stderr
    assert own_lab.status() == before


def test_productions_configuration_is_adapted_and_edits_apply(own_lab, tmp_path):
    options = tmp_path / "opensm.conf"
    options.write_bytes(
        b"\xef\xbb\xbfguid 0x0002c90300001235\r\ndaemon TRUE\r\nlog_file /opt/site/opensm.log\r\n"
        b"partition_config_file /opt/site/tenants.conf\r\nroot_guid_file /opt/site/roots\r\n"
    )
    partitions = tmp_path / "tenants.conf"
    partitions.write_text("Default=0x7fff : ALL=full;\n")
    (tmp_path / "guid2lid").write_text("0x0600010000010001 0x0064 0x0064\n")
    result = own_lab.weft("up", "fat-tree:8,rate=1G", "--vm", "none", "--sm-config", tmp_path)
    assert result.returncode == 0 and "opensm.conf:5: root_guid_file is left out" in result.stderr
    assert own_lab.port("node1")["lid"] == 100
    own_lab.must("traffic", "start", "ring")

    partitions.write_text("Default=0x7fff : ALL=full;\nnew=0x33 : ALL=full;\n")
    manager = own_lab.process("opensm")
    own_lab.must("sm", "reload")
    assert "0x8033" in own_lab.mad("smpquery pkeys 100") and own_lab.process("opensm") == manager
    options.write_text("routing_engine ftree\n")
    assert "restarting OpenSM" in own_lab.weft("sm", "reload").stderr
    assert "ftree tables configured" in own_lab.opensm_log()
    see_progress(own_lab)

    (tmp_path / "partitions.conf").write_text("Default=0x7fff : ALL=full;\nbad=0x34 : nobody;\n")
    result = own_lab.weft("sm", "reload")
    assert result.returncode == 1 and "PARSE ERROR: line 2" in result.stderr


def test_a_forwarding_dump_gives_the_same_routes(own_lab, tmp_path):
    (config := tmp_path / "config").mkdir()
    (config / "opensm.conf").write_text("routing_engine dfsssp\nqos TRUE\n")
    own_lab.up_without_guests("fat-tree:16,levels=3", "--sm-config", config)
    own_lab.must("routes", "save", saved := tmp_path / "routes")
    (dump := tmp_path / "opensm-lfts.dump").write_text(own_lab.mad("dump_fts"))
    (config / "opensm.conf").unlink()
    own_lab.must("sm", "reload")
    changed = [own_lab.json("routes", "diff", old)["changed"]["count"] for old in (saved, dump)]
    assert changed[0] == changed[1] > 0
    shutil.copy(dump, config)
    own_lab.must("sm", "reload")
    assert own_lab.json("routes", "diff", saved)["changed"]["count"] == 0


def test_a_capture_keeps_up_with_a_flood_and_goes_through_a_pipe(own_lab, tmp_path):
    own_lab.up_without_guests("star:2")
    own_lab.must("sm", "stop")
    with own_lab.capturing("node2:1", file := tmp_path / "flood.pcap"):
        own_lab.must("traffic", "run", "pairs", "node1", "node2", "--bytes", "100M")
    packets = decode(file, "erf.flags.cap", "infiniband.bth.psn")
    psns = [int(psn) for direction, psn in packets if direction == "1" and psn != "0"]
    assert psns == list(range(psns[0], psns[0] + 25600))

    os.mkfifo(pipe := tmp_path / "pipe")
    own_lab.must("traffic", "start", "pairs", "node1", "node2")
    with subprocess.Popen(own_lab.command("capture", "node2:1", "-w", pipe, "-c", 9, "-s", 40)):
        lengths = decode(pipe, "frame.len", "frame.cap_len")
    assert len(lengths) == 9 and ["4122", "40"] in lengths
