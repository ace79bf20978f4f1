# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Two subnets with a router between them, and a gateway to Ethernet."""

import json
import re

from labs import EXAMPLES
from workloads import TRANSFER, last_words, running_pair, transfer

LAB_OPTIONS = [str(EXAMPLES / "site.toml"), "--memory", "768M"]
# IPoIB may join before it has taken in the port's new prefix. OpenSM refuses, and it tries again.
HARMLESS = ["multicast join failed for .*, status -22"]


def first_hop(lab, node, other):
    """The LID that the node's subnet administrator gives for the other's GID."""
    gid = "cat /sys/class/infiniband/weft0/ports/1/gids/0"
    pair = "-".join(lab.sh(each, gid).strip() for each in (node, other))
    return int(re.search(r"dlid\.+(\d+)", lab.sh(node, f"saquery -p --sgid-to-dgid {pair}"))[1])


def test_each_subnet_has_its_manager_and_its_prefix(lab):
    status, ports = lab.status(), lab.ports()
    assert status["subnet_managers"][0]["node"] == "node1"
    assert status["subnet_managers"][1:] == [
        {"node": "west", "native": True, "state": "running", "routing_fallback": None}
    ]
    for number, node in enumerate(("node1", "node2"), 1):
        assert ports[f"{node}:1"]["gid_prefix"] == f"0xfec000000000000{number}"
        seen = lab.sh(node, "ibnetdiscover")
        assert "router1" in seen and f"node{3 - number}" not in seen
    assert lab.json("diagnose")["findings"] == []


def test_rc_uc_and_ud_cross_the_router(lab):
    ends = []
    for number, (node, other) in enumerate((("node1", "node2"), ("node2", "node1")), 1):
        lid = first_hop(lab, node, other)
        assert lid == lab.port("router1", number)["lid"]
        ends.append((node, f"GID_INDEX=0 ROUTER_LID={lid}"))
    before = lab.counters("router1", 1)["transmit_bytes"]
    transfer(lab, "bytes", *ends)
    assert lab.counters("router1", 1)["transmit_bytes"] > before + 2**26


def test_a_spent_hop_limit_stops_at_the_router(lab):
    before = lab.counters("router1", 2)["relay_errors"]
    lid = lab.port("router1", 2)["lid"]
    command = f"env GID_INDEX=0 HOP_LIMIT=1 ROUTER_LID={lid} {TRANSFER} small"
    with running_pair(lab, command) as ends:
        assert "the request failed" in last_words(ends[1])
    assert lab.counters("router1", 2)["relay_errors"] == before + 8


def test_every_manager_is_restarted(lab):
    lab.must("sm", "stop")
    assert lab.status()["subnet_managers"][1]["state"] == "stopped"
    lab.must("sm", "restart")
    logs = {log["source"]: log["text"] for log in lab.json("logs")["logs"]}
    assert logs["opensm"].count("SUBNET UP") >= 2 and logs["opensm-2"].count("SUBNET UP") >= 2


def test_iperf3_from_ethernet_to_infiniband(lab):
    assert lab.sh("desk", "ls /sys/class/infiniband") == ""
    for name in "node1-ib", "node1-ib6":
        lab.sh("desk", f"until ping -c 1 -W 1 {name}; do sleep 0.2; done")
    before = lab.counters("node1")["receive_bytes"]
    with lab.start("node1", "iperf3 -s -1"):
        lab.wait_for_port("node1", 5201)
        result = json.loads(lab.sh("desk", "iperf3 -c node1-ib -n 32M -J"))
    received = result["end"]["sum_received"]["bytes"]
    assert lab.counters("node1")["receive_bytes"] - before > received > 2**24
    lab.sh("desk", "head -c 4M /dev/urandom >/tmp/sent; scp /tmp/sent node1-ib:/tmp/")
    assert lab.sh("desk", "sha256sum /tmp/sent") == lab.sh("node1", "sha256sum /tmp/sent")
