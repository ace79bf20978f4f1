# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Hidden faults, which weft diagnose must place; and a diagnosis from saved sweeps."""

import os
import re

import pytest

from labs import eventually
from websites import serving

FABRIC = "spine-leaf:16,leaves=4,spines=4,links=1,rate=100M"


def findings_of(lab, *options):
    return [(each["kind"], each["place"]) for each in lab.json("diagnose", *options)["findings"]]


def count_missed(lab, seeds):
    """Runs a drill for each seed. Returns those in which the diagnosis was short or wrong."""
    usual = findings_of(lab, "--time", "1ms")
    missed = {}
    for seed in seeds:
        lab.must("fault", "add", "random", f"count={1 + seed % 3}", f"seed={seed}", "--hidden")
        found = [each for each in findings_of(lab) if each not in usual]
        places = [place for kind, place in found if kind != "unreachable"]
        marks = lab.json("fault", "answer", *places or ["sm"])
        wrong = [mark["place"] for mark in marks["marks"] if mark["fault"] is None]
        if marks["still_hidden"] or wrong or not places:
            missed[seed] = found, lab.must("fault", "clear")
        print(f"drill {seed}: misplaced {[each for each in found if each[1] in wrong]}",
              f"missed {missed[seed][1]!r}" if seed in missed else "")
        lab.must("reset")
    return missed


@pytest.fixture
def twin(own_lab, tmp_path):
    """What ibnetdiscover would print of rails, unless WEFT_TEST_TWIN names a real fabric's file."""
    (file := tmp_path / "twin.txt").write_text(own_lab.must("topology", "rail:24,speed=NDR,unit=8"))
    return os.environ.get("WEFT_TEST_TWIN", file)


def test_a_few_drills(own_lab):
    own_lab.up_without_guests("fat-tree:32")
    assert count_missed(own_lab, [2, 5, 8]) == {}


def test_a_reset_ends_the_discards_of_a_lane_that_has_stalled(own_lab):
    own_lab.up_without_guests("star:2")
    own_lab.must("fault", "add", "stall", "node2")
    own_lab.must("traffic", "start", "pairs", "node1", "node2")
    query = f"perfquery --xmtdisc {own_lab.port('switch1', 2)['lid']} 2"
    eventually(lambda: re.search(r"HOQ.*\.\d{2,}", own_lab.mad(query)), "the lane to stall")
    own_lab.must("reset")
    own_lab.must("traffic", "run", "pairs", "node1", "node2", "--bytes", "64K")
    assert own_lab.counters("switch1", 2)["transmit_discards"] == 0


@pytest.mark.long
@pytest.mark.parametrize("topology, seeds", [
    ("fat-tree:54,levels=3", range(67)),
    ("rail:16,unit=8,rate=1G", range(67, 134)),
    (None, range(134, 200)),
])
def test_the_diagnosis_places_the_faults_of_95_in_100_drills(own_lab, twin, topology, seeds):
    own_lab.up_without_guests(topology or twin)
    missed = count_missed(own_lab, seeds)
    assert len(missed) <= 0.05 * len(seeds), missed


def test_nothing_tells_of_a_hidden_fault_until_it_is_found(own_lab):
    own_lab.up_without_guests(FABRIC)
    own_lab.must("fault", "add", "random", "count=3", "seed=7")
    faults = own_lab.json("fault", "clear")["faults"]
    own_lab.must("down")

    own_lab.up_without_guests(FABRIC)
    own_lab.must("fault", "add", "random", "count=3", "seed=7", "--hidden")
    with serving(own_lab) as site:
        told = [site.call("GET", path) for path in ("faults", "timeline", "traffic")]
    told += [own_lab.must("fault", "list"), own_lab.must("logs"), own_lab.must("save", "-")]
    assert "'hits': 0" in str(told) and "fault 1 is" not in str(told)
    assert not any(each["kind"] + " " + each["fault"].split()[-1] in str(told) or
                   each["fault"] in str(told) for each in faults)

    assert "Counter=" not in told[-1] and "\ncounters = [" in told[-1]

    places = [(each["fault"].split() + ["sm"])[1] for each in faults]
    result = own_lab.weft("fault", "answer", "switch1:5", places[0])
    assert (result.returncode, result.stdout) == (
        1, f"switch1:5: wrong\n{places[0]}: right, it was {faults[0]['fault']}\n")
    assert "still hidden: 2" in result.stderr
    assert own_lab.weft("fault", "answer", "nowhere", places[1]).returncode == 2
    assert own_lab.weft("fault", "answer", *places[1:]).returncode == 0
    assert own_lab.json("fault", "list") == {"faults": []}


def sweep(lab, file, tools="iblinkinfo; ibqueryerrors --data --details || true"):
    file.write_text(lab.mad(tools))
    return file


def test_a_saved_sweep_gives_the_labs_findings(own_lab, tmp_path):
    own_lab.up_without_guests(FABRIC)
    (cluster := tmp_path / "cluster.txt").write_text(own_lab.must("topology", FABRIC))
    assert findings_of(own_lab, cluster, sweep(own_lab, tmp_path / "clean.txt")) == []

    for change in [
        "fault add degrade switch2:5 width=1x", "link down node9:1", "node stop switch8",
        "fault add counters switch3:6 LinkDownedCounter=40 LocalLinkIntegrityErrors=25",
        "fault add counters switch4:1 PortXmitDiscards=9 PortNeighborMTUDiscards=9",
        "fault add bit-errors node2 rate=2e-5 direction=in opcode=write",
        "fault add loss node6 rate=40% direction=in opcode=write",
    ]:
        own_lab.must(*change.split())
    own_lab.must("wait")
    own_lab.weft("traffic", "run", "pairs", "node1", "node2", "node5", "node6", "--time", "500ms")
    live = findings_of(own_lab, "--time", "100ms")
    assert sorted(live) == [
        ("bit-errors", "node2:1"), ("degraded", "switch2:5"), ("discards", "switch4:1"),
        ("error-history", "node6:1"), ("error-history", "switch3:6"), ("link-down", "switch3:1"),
        ("switch-down", "switch8"), ("unreachable", "node9:1"),
    ]
    saved = sweep(own_lab, tmp_path / "first.txt")
    assert findings_of(own_lab, cluster, saved) == live
    saved.write_bytes(saved.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert findings_of(own_lab, cluster, saved) == live

    queries = "; ".join(
        f"perfquery {option} {port['lid']} {port['port']}"
        for port in own_lab.ports().values() for option in ("-x", "--xmtdisc")
        if port["state"] == "Active")
    by_perfquery = sweep(own_lab, tmp_path / "perfquery.txt", "iblinkinfo -l; " + queries)
    assert findings_of(own_lab, cluster, by_perfquery) == live

    plain = own_lab.json("diagnose", cluster, sweep(own_lab, tmp_path / "e", "ibqueryerrors || :"))
    assert {each["place"] for each in plain["findings"]} == {"node2:1", "node6:1", "switch3:6"}
    assert "which links were up" in str(plain["unchecked"])


def test_two_sweeps_show_what_grows(own_lab, tmp_path):
    own_lab.up_without_guests(FABRIC)
    own_lab.must("fault", "add", "duplicate-lid", "node3", "of=node4")
    own_lab.must("wait")
    first = sweep(own_lab, tmp_path / "first.txt")
    with own_lab.fault("flap switch2:5 down=100ms up=500ms count=2") as fault:
        eventually(lambda: fault.state == "over", "the flapping")
    own_lab.must("wait")
    found = findings_of(own_lab, FABRIC, first, sweep(own_lab, tmp_path / "second.txt"))
    assert found[0] == ("flapping", "switch2:5")
    assert found[1:] in ([("duplicate-lid", "node3:1")], [("duplicate-lid", "node4:1")])


def test_a_sweep_is_taken_for_no_more_and_no_less_than_it_shows(own_lab, tmp_path):
    own_lab.up_without_guests(FABRIC)
    first = sweep(own_lab, tmp_path / "first.txt")
    leaf = own_lab.port("switch1", 1)["lid"]
    for tools, gap in [("iblinkinfo; ibqueryerrors --counters", "has no error counters"),
                       (f"iblinkinfo -n 0 -D 0; perfquery {leaf} 1", "leaves out")]:
        result = own_lab.json("diagnose", FABRIC, sweep(own_lab, tmp_path / "part.txt", tools))
        assert result["findings"] == [] and gap in str(result["unchecked"])

    for change in ["node reset node7", "link remove node1:1 node2:1", "link add node1:1 switch1:2",
                   "link add node2:1 switch1:1",
                   "fault add counters node9:1 SymbolErrorCounter=65535 PortRcvData=" + "9" * 17]:
        own_lab.must(*change.split())
    own_lab.must("wait")
    assert findings_of(own_lab, FABRIC, first, sweep(own_lab, tmp_path / "second.txt")) == [
        ("bit-errors", "node9:1"), ("miscabled", "node1"), ("miscabled", "node2")]


@pytest.mark.parametrize("text, words", [
    ("nothing here\n", "has nothing that"),
    ("GUID 0x77 port 1: [SymbolErrorCounter == 70]\n", "is it of another fabric?"),
    ("\nGUID 0x77 port 1: [SymbolErrorCounter == 7", 'sweep:2: expected "]"'),
])
def test_a_wrong_sweep_is_refused(own_lab, tmp_path, text, words):
    (tmp_path / "sweep").write_text(text)
    result = own_lab.weft("diagnose", "star:2", tmp_path / "sweep")
    assert result.returncode == 2 and words in result.stderr
