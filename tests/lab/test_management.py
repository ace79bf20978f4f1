# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Stock OpenSM and stock tools on fabrics that have no VM."""

import re
import signal
import subprocess
import tempfile

import pytest

from labs import CLUSTER, EXAMPLES, TIMEOUT, eventually, records_of


def errors_of(lab):
    """OpenSM's log marks each line with its level, and 0x01 is that of errors."""
    assert "SUBNET UP" in lab.opensm_log()
    return [line for line in lab.opensm_log().splitlines() if "] 0x01 ->" in line or "ERR" in line]


def test_a_twin_is_discovered_as_its_file_says(own_lab):
    own_lab.up_without_guests(CLUSTER)
    assert errors_of(own_lab) == []
    for node in None, "gpu1":
        assert records_of(own_lab.mad("ibnetdiscover", node)) == records_of(CLUSTER.read_text())


@pytest.mark.parametrize(
    "topology",
    ["back-to-back,speed=SDR,width=1x", "star:3,ports=2,speed=DDR,width=8x", "rail:4,speed=XDR",
     "spine-leaf:8,speed=QDR,width=12x", "fat-tree:54,levels=3,speed=FDR", "torus:3x3x3,speed=EDR",
     "dragonfly:20,speed=NDR,width=2x", "star:2,speed=FDR10"],
)
def test_every_generator_and_speed_comes_up(own_lab, topology):
    def without_lids(text):
        return records_of(re.sub(r"lid \d+", "lid 0", text))

    own_lab.up_without_guests(topology)
    assert errors_of(own_lab) == []
    assert {port["state"] for port in own_lab.ports().values()} == {"Active"}
    assert without_lids(own_lab.mad("ibnetdiscover")) == without_lids(
        own_lab.must("topology", topology)
    )


def test_islands_are_named_and_the_largest_is_managed(own_lab, tmp_path):
    (tmp_path / "lab.toml").write_text(
        'version = 1\ntopology = "star:3"\nhosts = ["a", "b"]\ncables = "a:1 b:1"\nvm = []'
    )
    result = own_lab.weft("up", tmp_path / "lab.toml")
    assert result.returncode == 0 and "2 islands" in result.stderr and "2. a, b" in result.stderr
    assert [own_lab.port(node)["state"] for node in ("node3", "b")] == ["Active", "Init"]
    assert "every cabled port" not in result.stderr and "a:1, which is Init" in result.stderr
    own_lab.mad("opensm --once", "a")
    assert own_lab.port("b")["state"] == "Active"


@pytest.mark.parametrize(
    "engine, topology, options",
    [
        ("minhop", "spine-leaf:32", ""),
        ("updn", "fat-tree:54,levels=3", ""),
        ("ftree", "fat-tree:128,levels=3", ""),
        ("dfsssp", "dragonfly:42", "qos TRUE"),
        ("torus-2QoS", "torus:5x5", None),
    ],
)
def test_an_engine_routes_what_it_is_for(own_lab, tmp_path, engine, topology, options):
    (tmp_path / "opensm.conf").write_text(f"routing_engine {engine}\n{options}\n")
    config = EXAMPLES / "torus/opensm" if options is None else tmp_path
    own_lab.up_without_guests(topology, "--sm-config", config)
    assert errors_of(own_lab) == []
    assert f"{engine} tables configured on all switches" in own_lab.opensm_log()
    own_lab.must("routes", "save", tmp_path / "routes")
    report = own_lab.json("routes", "diff", tmp_path / "routes")["after"]
    hosts = len(own_lab.json("topology", topology)["hosts"])
    assert (report["paths"], report["credit_loop"]) == (hosts * (hosts - 1), [])
    own_lab.must("traffic", "run", "pairs", "node1", f"node{hosts}")


def test_tools_see_links_and_tables_as_they_are(own_lab):
    own_lab.up_without_guests("spine-leaf:4")
    lids = {name.split(":")[0]: port["lid"] for name, port in own_lab.ports().items()}
    links = own_lab.mad("iblinkinfo --line")
    assert len(re.findall(r"4X +53.125 Gbps Active", links)) == 16
    assert re.search(rf'"\s*switch1"\s+{lids["switch1"]}\s+2\[.*"node2 HCA-1"', links)

    def tables(text):
        return sorted(re.findall(r"^(0x[0-9a-f]{4}) (\d{3}) ", text, re.MULTILINE))

    assert tables(own_lab.mad("dump_fts")) == tables(own_lab.must("routes", "save", "--dump", "-"))
    first = dict(tables(own_lab.mad(f"ibroute {lids['switch1']}")))
    assert len(first) == 8 and first[f"{lids['node2']:#06x}"] == "002"
    assert "0xc000" not in own_lab.mad(f"ibroute -M {lids['switch1']}").split("\n", 1)[1]
    assert "State: Active" in own_lab.mad("ibstat", "node3")
    assert "200 Gb/sec (4X HDR)" in own_lab.mad("ibstatus", "node3")


def test_a_long_reply_arrives_whole(own_lab):
    own_lab.up_without_guests("fat-tree:648")
    for node in None, "node648":
        found = re.findall(r"NodeDescription\.+(.*)", own_lab.mad("saquery NodeRecord", node))
        assert len(set(found)) == 648 + 54


def test_counters_count_what_happened(own_lab):
    def query(arguments):
        text = own_lab.mad(f"perfquery {arguments}")
        return {key: int(value) for key, value in re.findall(r"(\w+):\.+(\d+)\n", text)}

    own_lab.up_without_guests("star:3")
    own_lab.must("sm", "stop")
    assert "0 ports have errors" in own_lab.mad("ibqueryerrors --skip-sl")
    lid = own_lab.port("switch1")["lid"]
    own_lab.mad(f"perfquery -R -a {lid}; perfquery -x -R -a {lid}")
    own_lab.must("traffic", "run", "incast", "node1", "--bytes", "4M", "--message-size", "4K")
    words = 1024 * (8 + 12 + 16 + 4096 + 4) // 4
    assert query(f"{lid} 2")["PortRcvData"] == query(f"-x {lid} 3")["PortRcvData"] == words
    assert query(f"-x {lid} 1")["PortUnicastXmitPkts"] == 2048
    assert query(f"-a {lid}")["PortRcvPkts"] == 2048 + query(f"{lid} 1")["PortRcvPkts"]

    own_lab.must("link", "down", "node3:1")
    report = own_lab.weft("mad", "--", "ibqueryerrors", "--skip-sl").stdout
    assert re.search(r"port 3: \[LinkDownedCounter == 1 \(1\.000\)\]", report)


def test_the_extended_counters_have_the_errors_too(own_lab):
    own_lab.up_without_guests("star:2")
    own_lab.must("fault", "add", "counters", "node1:1", "SymbolErrorCounter=70000")
    lid = own_lab.port("node1")["lid"]
    for port in "1", "0":  # an HCA takes 0 for the port that was asked
        counters = own_lab.mad(f"perfquery -x {lid} {port}")
        assert re.search(r"SymbolErrorCounter:\.+70000\n", counters)
    assert re.search(r"SymbolErrorCounter:\.+65535\n", own_lab.mad(f"perfquery {lid} 1"))
    own_lab.mad(f"perfquery -x -R {lid} 1")
    assert own_lab.counters("node1")["symbol_errors"] == 0


def test_every_query_of_smpquery_works_with_a_port_number(own_lab):
    own_lab.up_without_guests("star:2")
    for node, more in ("node1", ""), ("switch1", "switchinfo"):
        own_lab.mad(f"""for query in nodeinfo nodedesc portinfo pkeys sl2vl vlarb guidinfo {more}
            do smpquery $query {own_lab.port(node)['lid']} 1; done""")


def test_link_up_enables_a_disabled_port_and_says_when_it_cannot_help(own_lab):
    own_lab.up_without_guests("star:2")
    own_lab.mad("ibportstate -D 0 2 disable")
    assert "switch1:2 was disabled" in own_lab.weft("link", "up", "node2:1").stderr
    own_lab.must("wait")
    assert own_lab.port("node2")["state"] == "Active"
    own_lab.must("node", "stop", "node2")
    assert "node2:1 is still down" in own_lab.weft("link", "up", "node2:1").stderr


def test_ibportstate_changes_a_link(own_lab):
    def link():
        port = own_lab.port("node2")
        return port["state"], port["width"], port["speed"]

    own_lab.up_without_guests("star:2")
    own_lab.must("sm", "stop")  # it would enable every speed again
    own_lab.mad("ibportstate -D 0 2 disable")
    assert own_lab.port("switch1", 2)["physical_state"] == "Disabled" and link()[0] == "Down"
    own_lab.mad("ibportstate -D 0 2 width 1 espeed 2; ibportstate -D 0 2 enable")
    assert link() == ("Init", "1x", "EDR")
    assert re.search(r"LinkSpeedExtActive:\.+25.78125", own_lab.mad("ibportstate -D 0 2 query"))


def test_an_m_key_keeps_others_out(own_lab, tmp_path):
    (tmp_path / "opensm.conf").write_text("m_key 0x1234\nm_key_protection_level 2\n")
    own_lab.up_without_guests("star:2", "--sm-config", tmp_path)
    query = f"smpquery portinfo {own_lab.port('node2')['lid']}"
    assert own_lab.weft("mad", "--", *query.split(), "-t", 50).returncode != 0
    assert re.search(r"MkeyViolations:\.+[1-9]", own_lab.mad(f"{query} -y 0x1234"))
    eventually(lambda: "Bad M_Key" in own_lab.opensm_log(), "the trap")


def test_programs_talk_to_each_other_and_get_their_signals(own_lab):
    own_lab.up_without_guests("star:2")
    script = "trap 'exit 7' TERM; ibping -S & wait"
    with subprocess.Popen(own_lab.command("mad", "--from", "node1", "--", "sh", "-c", script)) as p:
        try:
            ping = f"ibping -c 1 {own_lab.port('node1')['lid']}"
            own_lab.mad(f"until {ping} | grep -q Pong; do :; done", "node2")
        finally:
            p.send_signal(signal.SIGTERM)
    assert p.returncode == 7
    second = own_lab.weft("mad", "--", "opensm", "--once")
    assert "Perhaps another instance of OpenSM is already running" in second.stdout


def test_a_tool_has_the_callers_folder(own_lab, tmp_path):
    own_lab.up_without_guests("star:1")
    result = own_lab.weft("mad", "--", "ibnetdiscover", "--cache", "saved", cwd=tmp_path)
    assert result.returncode == 0 and (tmp_path / "saved").stat().st_size > 0
    assert own_lab.weft("mad", "--", "nonesuch").returncode == 127


@pytest.mark.parametrize("parent", ["/tmp", "/var/tmp", "/dev/shm"])
def test_what_a_tool_writes_is_kept(own_lab, parent):
    own_lab.up_without_guests("star:1")
    with tempfile.NamedTemporaryFile("r", dir=parent) as file:
        own_lab.mad(f"ibnetdiscover {file.name}")
        assert "node1 HCA-1" in file.read()


def test_a_tool_cannot_write_where_it_would_be_lost(own_lab):
    own_lab.up_without_guests("star:1")
    for folder in "/", "/etc", "/dev", "/var/log", "/usr":
        result = own_lab.weft("mad", "--", "touch", f"{folder}/weft-test")
        assert "Read-only" in result.stderr, folder


def test_sysfs_reads_the_same_in_every_way_and_follows_the_port(own_lab):
    own_lab.up_without_guests("star:2")
    state = "/sys/class/infiniband/weft0/ports/1/state"
    script = f"""cat {state}; sed -n p {state}; busybox cat {state}
        until grep -q DOWN {state}; do sleep 0.1; done"""
    command = own_lab.command("mad", "--from", "node1", "--", "sh", "-ec", script)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tool:
        try:
            assert [tool.stdout.readline() for _ in range(3)] == ["4: ACTIVE\n"] * 3
            own_lab.must("link", "down", "node1:1")
            assert tool.wait(TIMEOUT) == 0
        finally:
            tool.terminate()
