# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A lab that is divided among shards or ranks gives the answers of a whole one."""

import contextlib
import json
import subprocess

import pytest

from labs import BUILT_TESTS, TIMEOUT, TOP, WEFT, decode, eventually
from simulations import sim
from splits import MPIRUN, part_of, split
from websites import serving
from workloads import TRANSFER, last_words

SHAPE = "spine-leaf:8,leaves=4,spines=2,links=1,rate=100M"
DIVISIONS = {"whole": (1, 1), "shards": (1, 3), "ranks": (2, 1), "both": (2, 2)}


@contextlib.contextmanager
def divided(lab, ranks, shards, *options):
    if ranks > 1:
        with split(lab, ranks, *options, "--shards", shards):
            yield
    else:
        with lab.up(*options, "--shards", shards):
            yield


def same_answer(lab, ask, *options, divisions=DIVISIONS):
    """Asks the last rank, which is furthest from the subnet manager. Returns the answer."""
    answers = {}
    for name in divisions:
        ranks, shards = DIVISIONS[name]
        with divided(lab, ranks, shards, *options):
            answers[name] = ask(part_of(lab, ranks - 1))
        assert answers[name] == answers["whole"], name
    return answers["whole"]


def moved(lab, *arguments):
    flows = lab.json("traffic", "run", *arguments)["flows"]
    return [(flow["from"], flow["to"], flow["state"], flow["bytes"]) for flow in flows]


def test_routes_and_the_dashboard(own_lab, tmp_path):
    def ask(lab):
        lab.must("routes", "save", tmp_path / "routes")
        with serving(lab) as site:
            fabric = site.call("GET", "fabric")
            return {
                "routes": (tmp_path / "routes").read_text().splitlines()[1:],
                "diff": lab.json("routes", "diff", tmp_path / "routes"),
                "fabric": (fabric["nodes"], fabric["links"]),
                "route": site.route("node1", "node8"),
                "series": {line.rpartition(" ")[0] for line in site.metrics().splitlines()},
                "ports": {name: (p["state"], p["lid"]) for name, p in lab.ports().items()},
            }

    answer = same_answer(own_lab, ask, SHAPE, "--vm", "none")
    assert len(answer["routes"]) == 14 and answer["route"]["arrives"]


def test_traffic_top_and_captures(own_lab, tmp_path):
    def data_passing(lab, port):
        with lab.capturing(port, tmp_path / f"{port}.pcap"):
            moved(lab, "pairs", "node1", "node8", "--bytes", "100K")
        packets = decode(tmp_path / f"{port}.pcap", "infiniband.bth.opcode", "frame.len")
        return [packet for packet in packets if int(packet[0]) < 17]

    def ask(lab):
        answer = {"all-to-all": moved(lab, "all-to-all", "--bytes", "20K")}
        for port in "node1:1", "node8:1":
            answer[port] = data_passing(lab, port)
        assert data_passing(lab, own_lab.route("node1", "node8")[2]) == answer["node1:1"]
        lab.must("traffic", "start", "pairs", "node1", "node8")
        top = lab.json("top", "--rows", 4, "--interval", "300ms")
        return answer | {"top": ({each["name"] for each in top["busiest"]}, top["active_ports"])}

    answer = same_answer(own_lab, ask, SHAPE, "--vm", "none")
    assert [flow[2:] for flow in answer["all-to-all"]] == [("done", 20480)] * 56
    assert len(answer["node1:1"]) == 25 and answer["node1:1"] == answer["node8:1"]
    assert {"node1:1", "switch4:2"} <= answer["top"][0]


def test_a_scenario_and_its_diagnosis(own_lab, tmp_path):
    faults = [
        "degrade switch1:3 width=1x",
        "black-hole node7 direction=in",
        "loss node2 count=5 direction=in opcode=write",
    ]
    (tmp_path / "faults.toml").write_text(f"version = 1\nfaults = {json.dumps(faults)}\n")

    def ask(lab):
        lab.must("fault", "add", "--scenario", tmp_path / "faults.toml")
        own_lab.must("wait")
        flows = moved(lab, "pairs", "node8", "node2", "--bytes", "200K")
        lab.must("traffic", "start", "pairs", "node1", "node7")
        findings = lab.json("diagnose", "--time", "1s")["findings"]
        listed = lab.json("fault", "list")["faults"]
        return flows, {(f["kind"], f["place"]) for f in findings}, listed[2]["hits"]

    flows, findings, hits = same_answer(own_lab, ask, SHAPE, "--vm", "none")
    assert flows[0][2:] == ("done", 204800) and hits == 5
    assert {kind for kind, _ in findings} == {"degraded", "black-hole"}


def test_a_routing_fallback(own_lab, tmp_path):
    (tmp_path / "opensm.conf").write_text("routing_engine torus-2QoS\n")

    def ask(lab):
        assert "given up on the routing engine" in lab.weft("wait").stderr
        return [each["kind"] for each in lab.json("diagnose", "--time", "100ms")["findings"]]

    options = SHAPE, "--vm", "none", "--sm-config", tmp_path
    assert same_answer(own_lab, ask, *options, divisions=["whole", "ranks"]) == ["routing-fallback"]


def test_changes_of_nodes_and_cables(own_lab):
    def ask(lab):
        lab.must("link", "remove", "node8:1")
        lab.must("node", "add", "late", "--cable", "switch4:2")
        for width in "1x", "4x":
            lab.must("link", "set", "switch4:3", "switch4:4", f"width={width}")
        lab.must("link", "down", "switch3:3", "switch3:4")
        lab.must("wait")
        ports = {name: (p["state"], p["width"]) for name, p in lab.ports().items()}
        return ports, moved(lab, "pairs", "node1", "late", "late", "node7", "--bytes", "4M")

    _, flows = same_answer(own_lab, ask, SHAPE.removesuffix(",rate=100M"), "--vm", "none")
    assert [flow[2:] for flow in flows] == [("done", 4 << 20)] * 2


@pytest.mark.long
def test_slowed_cables_excuse_an_incast_but_not_a_black_hole(own_lab):
    def ask(lab):
        incast = moved(lab, "incast", "node8", "--bytes", "2M")
        assert not any(port["counters"]["transmit_discards"] for port in lab.ports().values())
        with lab.fault("black-hole node7"):
            return incast + moved(lab, "pairs", "node1", "node7")

    flows = same_answer(own_lab, ask, SHAPE, "--vm", "none", divisions=["whole", "both"])
    assert [flow[2] for flow in flows] == ["done"] * 7 + ["unreachable"]


def test_guests_in_two_shards(own_lab):
    own_lab.up("spine-leaf:2,leaves=2,spines=1", "--shards", 2, "--share", f"{TOP}:ro")
    sent = int(own_lab.pair(f"{TRANSFER} bytes")[1].split()[0])
    assert own_lab.counters("node1")["receive_bytes"] > sent > 2**26
    own_lab.sh("node2", "ping -c 2 -i 0.2 -s 60000 node1-ib")


def test_ethernet(own_lab):
    def ask(lab):
        before = moved(lab, "all-to-all", "--bytes", "20K")
        lab.must("link", "down", "switch1:3")
        return before, moved(lab, "all-to-all", "--bytes", "20K")

    before, after = same_answer(own_lab, ask, f"{SHAPE},link=ethernet", "--vm", "none")
    assert before == after and [flow[2:] for flow in after] == [("done", 20480)] * 56


def test_reductions(own_lab):
    def ask(lab):
        parts = [own_lab, own_lab, lab, lab]
        with contextlib.ExitStack() as stack:
            command = f"exec {BUILT_TESTS}/lab/programs/reduce 1 {{}} 4 3"
            members = [
                stack.enter_context(part.start(f"node{rank + 1}", command.format(rank)))
                for rank, part in enumerate(parts)
            ]
            assert [last_words(member) for member in members] == ["right\n"] * 4

        def switches():
            return lab.json("reductions")["switches"]

        eventually(lambda: not any(each["trees"] for each in switches()), "the tree to go")
        return {each["name"]: each["reductions"] for each in switches()}

    options = ["--native", "all", "--native-root", "guest", "--share", f"{TOP}:ro"]
    answer = same_answer(own_lab, ask, "spine-leaf:4,leaves=2,spines=2,links=1", *options)
    assert len(answer) == 3 and set(answer.values()) == {3 * (137 + 1) + 1}


@pytest.mark.parametrize(
    "shape, workload",
    [
        ("fat-tree:16,radix=4,levels=3", ["all-to-all", "--adaptive-routing", "0"]),
        ("spine-leaf:8,leaves=4,spines=2,link=ethernet", ["incast"]),
        ("spine-leaf:8,leaves=4,spines=2", ["switch-allreduce"]),
        ("spine-leaf:8,leaves=4,spines=2", ["ring-allreduce:steps=3", "--quick"]),
        ("spine-leaf:8,leaves=4,spines=2", ["permutation", "--scenario", "faults.toml"]),
        ("spine-leaf:8,leaves=4,spines=2", ["all-to-all", "--scenario", "link.toml"]),
    ],
)
def test_simulations(shape, workload, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults = ["loss switch4 rate=5%", "link-down switch3:3 at=1us"]
    (tmp_path / "faults.toml").write_text(f"version = 1\nfaults = {json.dumps(faults)}\n")
    (tmp_path / "link.toml").write_text(f"version = 1\nfaults = {json.dumps(faults[1:])}\n")
    arguments = [shape, *workload, "--bytes", "64K"]
    whole = sim(*arguments, "--shards", 1)
    assert sim(*arguments, "--shards", 3) == whole
    for shards in "1", "2":
        command = [*MPIRUN, "-n", "2", f"{WEFT}-rank", "sim", *arguments, "--shards", shards]
        result = subprocess.run(
            [*command, "--json"], capture_output=True, text=True, timeout=TIMEOUT, input=""
        )
        assert result.returncode == 0 and json.loads(result.stdout) == whole, result.stderr
