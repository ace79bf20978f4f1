# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""weft save, and labs that grow."""

import pytest

from labs import CLUSTER, EXAMPLES, eventually

FABRIC = "spine-leaf:16,leaves=4,spines=4,links=1,rate=100M"


def standing_of(lab):
    """All that a saved lab keeps. Sweeps and traffic go on, so of the counters only the errors."""
    status = lab.json("status")
    for node in status["nodes"]:
        node.pop("hw_counters")
        for port in node["ports"]:
            port.pop("hw_counters")
            port["counters"] = [port["counters"][key] for key in ("link_downs", "symbol_errors")]
    faults = [each["kind"] for each in lab.json("fault", "list")["faults"]
              if each["state"] != "over"]
    findings = lab.json("diagnose", "--time", "300ms")["findings"]
    return {
        "nodes": status["nodes"],
        "managers": status["subnet_managers"],
        "guests": [(guest["name"], guest["state"], guest["native"]) for guest in status["guests"]],
        "faults": sorted(faults),
        "findings": [(each["kind"], each["place"]) for each in findings],
        "routes": lab.must("routes", "save", "/dev/stdout"),
    }


def comes_back(lab, tmp_path):
    """Twice, so that what has come back can be saved again."""
    before = standing_of(lab)
    for _ in range(2):
        lab.must("save", tmp_path / "saved.toml")
        lab.must("down")
        result = lab.weft("up", tmp_path / "saved.toml")
        assert result.returncode == 0 and "warning" not in result.stderr, result.stderr
        after = standing_of(lab)
        assert after["findings"] == before["findings"]
        assert after == before
    return before


@pytest.mark.parametrize("topology", [
    CLUSTER, "back-to-back", "rail:4,ports=2,speed=XDR,mtu=2048,length=7.5m,rate=1.5G",
    EXAMPLES / "site.toml", EXAMPLES / "roce.toml", EXAMPLES / "torus/lab.toml",
    EXAMPLES / "sriov/lab.toml",
], ids=lambda each: "-".join(str(each).split("/")[-2:]))
def test_any_topology_comes_back(own_lab, tmp_path, topology):
    own_lab.up_without_guests(topology)
    comes_back(own_lab, tmp_path)


def test_a_lab_comes_back_with_all_that_was_done_to_it(own_lab, tmp_path):
    (config := tmp_path / "opensm").mkdir()
    text = "\n# \"\"\" ''" "' caf\xe9 \\\nDefault=0x7fff : ALL=full;\njob=0x10 : 0x5;\n"
    (config / "partitions.conf").write_text(text)
    own_lab.up_without_guests(FABRIC, "--sm-config", config, "--adaptive-routing", "3")
    (config / "partitions.conf").write_text("not yet applied")
    for change in [
        "node add late --like switch4", "link set switch2:5 width=2x length=40m",
        "fault add degrade node3 speed=EDR for=1h", "fault add duplicate-lid node5 of=node6",
        "fault add delay switch3:5 time=100us --hidden", "fault add link-down switch1:5 at=1h",
        "fault add counters node7:1 LinkDownedCounter=90", "traffic start pairs node1 node2",
        # OpenSM keeps the routes that still work, so these leave some that no fresh start gives.
        "link down switch2:6", "link down switch4:7", "link down switch3:8", "node stop node16",
    ]:
        own_lab.must(*change.split())
        own_lab.must("wait")
    own_lab.mad(f"ibportstate {own_lab.port('switch1', 6)['lid']} 6 disable")
    own_lab.must("wait")

    found = {kind for kind, _ in comes_back(own_lab, tmp_path)["findings"]}
    assert found == {"link-down", "degraded", "duplicate-lid", "slow-cable", "error-history",
                     "unknown-member", "unreachable"}
    saved = (tmp_path / "saved.toml").read_text()
    assert "100us" not in saved and "not yet" not in saved
    assert (own_lab.folder() / "sm-config/partitions.conf").read_text() == text
    assert own_lab.json("routes", "adaptive") == {"service_levels": [3]}
    eventually(lambda: own_lab.json("traffic", "list")["flows"][0]["bytes"] > 0, "the traffic")
    assert own_lab.weft("fault", "answer", "switch3:5").returncode == 0

    own_lab.must("reset")  # OpenSM routes on from the saved tables
    own_lab.must("traffic", "run", "all-to-all", "--bytes", "4K")


@pytest.mark.parametrize("death", ["sm stop", "fault add dead-sm"])
def test_a_lab_comes_back_with_no_manager(own_lab, tmp_path, death):
    own_lab.up_without_guests(FABRIC, "--shards", 2)
    own_lab.must(*death.split())
    own_lab.must("link", "set", "switch1:5", "width=1x")
    assert ("missing-manager", "switch1") in comes_back(own_lab, tmp_path)["findings"]
    assert own_lab.port("switch1", 5)["state"] == "Init"


def test_native_hosts_come_back_as_they_were(own_lab, tmp_path):
    own_lab.up("star:3,hcas=2", "--native", "node[1-3]")
    own_lab.must("node", "stop", "node2")
    own_lab.must("node", "unplug", "node3/2")
    own_lab.must("wait")
    assert ("node2", "stopped", True) in comes_back(own_lab, tmp_path)["guests"]


def test_a_simulation_has_a_saved_labs_cables(own_lab, tmp_path):
    own_lab.up_without_guests("star:2")
    own_lab.must("fault", "add", "degrade", "node1", "width=1x")
    own_lab.must("wait")
    own_lab.must("save", tmp_path / "saved.toml")
    own_lab.must("down")
    assert own_lab.json("sim", tmp_path / "saved.toml", "permutation")["goodput_gbps"]["max"] < 50


def test_it_replaces_no_other_file_and_reads_no_damaged_one(own_lab, tmp_path):
    own_lab.up_without_guests("star:2")
    (file := tmp_path / "lab.toml").write_text("version = 1\n")
    result = own_lab.weft("save", file)
    assert result.returncode == 2 and "is not a saved lab" in result.stderr
    assert file.read_text() == "version = 1\n"

    saved = own_lab.must("save", "-")
    file.write_bytes(saved.replace("\n", "\r\n").encode("utf-8-sig"))
    own_lab.must("topology", "diff", "star:2", file)
    own_lab.must("save", file)
    for damaged, words in [
        (saved.replace("switch1 789c", "switch1 789d"), 'not as "weft save" wrote it'),
        (saved.replace("lids=", "lids=1+"), "lids needs 1 numbers"),
        (saved + '[sm-files]\n"../x" = ""\n', "is not the name of a file"),
    ]:
        file.write_text(damaged)
        result = own_lab.weft("topology", file)
        assert result.returncode == 2 and words in result.stderr


def test_a_leaf_is_added_like_another_at_the_fabrics_speed(own_lab):
    own_lab.up_without_guests("spine-leaf:8,leaves=4,spines=2,links=2,speed=NDR,rate=1G")
    own_lab.must("link", "remove", "switch4:3", "switch4:4", "switch4:5", "switch4:6")
    assert "HCAs: 2, cables: 6, at 4xNDR" in own_lab.weft("node", "add", "new", "--like",
                                                          "switch1").stderr
    own_lab.must("node", "add", "late", "--cable", "new:8")
    own_lab.must("wait")
    ports = [port for name, port in own_lab.ports().items() if name.startswith("new:")]
    assert {(port["state"], port["speed"]) for port in ports} == {("Active", "NDR")}
    assert [port["peer"]["node"] for port in ports] == [
        "new-node1", "new-node2", "switch5", "switch5", "switch6", "switch6", "late"
    ]
    own_lab.must("traffic", "run", "pairs", "new-node2", "node1", "--bytes", "64K")

    result = own_lab.weft("node", "add", "more", "--like", "switch1")
    assert result.returncode == 2 and "switch5 has too few free ports" in result.stderr
    assert "more:1" not in own_lab.ports()


@pytest.mark.parametrize("topology, added", [
    ("fat-tree:8,levels=3,radix=4", "switches: 4, HCAs: 4, cables: 12"),
    ("rail:4,unit=4,spines=2", "switches: 4, HCAs: 16, cables: 24"),
])
def test_a_pod_is_added_like_another(own_lab, topology, added):
    own_lab.up_without_guests(topology)
    assert added in own_lab.weft("node", "add", "pod", "--like", "switch1", "--pod").stderr
    own_lab.must("wait")
    own_lab.must("traffic", "run", "pairs", "pod-node4", "node1", "--bytes", "64K")
    kinds = {each["kind"] for each in own_lab.json("diagnose", "--time", "1ms")["findings"]}
    assert kinds == set()
