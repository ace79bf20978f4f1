# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Guests in the twin of a cluster, whose OpenSM runs on the host."""

import re

from labs import CLUSTER, decode, eventually, records_of

LAB_OPTIONS = [CLUSTER, "--sm", "native", "--sm-config", CLUSTER.parent / "opensm"]
LAB_OPTIONS += ["--vm", "gpu1", "--vm", "gpu2"]
GUESTS = ("gpu2", "gpu1")
LIDS = {"gpu1": 11, "gpu2": 12}
SPINE_EXITS = {("0x00aa000000000300", 2), ("0x00aa000000000400", 2)}


def exits_on_the_way(lab, source, destination):
    """The ports that ibtracert names, each as its node's GUID and its number."""
    text = lab.mad(f"ibtracert {source} {destination}")
    guids = re.findall(r"(?:From ca|switch port) \{(0x\w+)\}", text)
    numbers = re.findall(r"^\[(\d+)\] ->", text, re.MULTILINE)
    assert len(guids) == len(numbers) > 2
    return set(zip(guids, map(int, numbers)))


def check_counters_along(lab, server, client, lids):
    """With nothing else on the fabric, perftest's bytes must be all that any port counts."""

    def sent():
        return {
            (node["guid"], port["port"]): port["counters"]["transmit_bytes"]
            for node in lab.status()["nodes"]
            for port in node["ports"]
        }

    there = exits_on_the_way(lab, lids[client], lids[server])
    back = exits_on_the_way(lab, lids[server], lids[client])
    for guest in server, client:
        lab.sh(guest, "for each in /sys/class/net/ib*; do ip link set ${each##*/} down; done")
    lab.must("sm", "stop")
    eventually(lambda: sent() == sent(), "the fabric to fall silent")
    before = sent()
    port = "$(ibstat weft0 | awk '/Port [0-9]:/ { n = $2 + 0 } /Active/ { print n; exit }')"
    lab.pair(f"ib_write_bw -d weft0 -i {port} -s 65536 -n 1000 -F", nodes=(server, client))
    risen = {key: count - before[key] for key, count in sent().items() if count != before[key]}
    assert risen.keys() == there | back
    assert {risen[key] for key in there} == {1000 * (65536 + 16 * (8 + 12 + 4) + 16)}
    (acknowledgements,) = {risen[key] for key in back}
    assert acknowledgements % 28 == 0 and acknowledgements <= 16000 * 28
    lab.must("sm", "restart")
    for guest in server, client:
        lab.sh(guest, "/usr/lib/weft/interfaces start")


def test_guests_have_their_hosts_hcas(lab):
    assert [guest["name"] for guest in lab.status()["guests"]] == ["gpu1", "gpu2"]
    files = "cd /sys/class/infiniband; cat */node_desc */ports/1/lid */ports/1/rate"
    assert lab.sh("gpu2 mlx5_1", files).splitlines() == [
        "gpu2 mlx5_0", "gpu2 mlx5_1", "0xc", "0xd", "800 Gb/sec (4X XDR)", "100 Gb/sec (4X EDR)"
    ]
    assert records_of(lab.sh("gpu1", "ibnetdiscover")) == records_of(CLUSTER.read_text())


def test_ipoib_takes_the_port_that_has_a_cable(lab):
    lab.sh("gpu1", "timeout 120 sh -c 'until ping -c 1 -W 1 gpu2-ib; do :; done'")


def test_a_guest_gets_long_replies_from_the_host(lab):
    records = lab.sh("gpu1", "saquery PortInfoRecord")
    assert len(records) > 100_000 and records == lab.mad("saquery PortInfoRecord", "gpu1")


def test_counters_rise_on_the_traced_ports_and_no_others(lab):
    check_counters_along(lab, *GUESTS, LIDS)


def test_tshark_decodes_what_guests_and_the_manager_send(lab, tmp_path):
    with lab.capturing("gpu2/1:1", file := tmp_path / "guest.pcap"):
        lab.must("sm", "restart")
        lab.sh("gpu2", "saquery NodeRecord; perfquery 11 2")
        lab.sh("gpu1", "timeout 120 sh -c 'until ping -c 1 -W 1 gpu2-ib; do :; done'")
    packets = decode(file, "_ws.malformed", "_ws.col.protocol", "infiniband.mad.mgmtclass")
    assert {malformed for malformed, _, _ in packets} == {""}
    assert "ICMP" in {protocol for _, protocol, _ in packets}
    assert {"0x81", "0x03", "0x04"} <= {mad_class for _, _, mad_class in packets}


def test_a_standby_takes_over_from_a_killed_master_under_traffic(lab):
    def moves():
        start = lab.counters("gpu1", 2)["transmit_bytes"]
        eventually(
            lambda: lab.counters("gpu1", 2)["transmit_bytes"] > start + 2**24, "traffic"
        )

    standby = "printf 'sminfo_polling_timeout 500\\n' >/tmp/standby; exec opensm -F /tmp/standby"
    lab.must("link", "set", "gpu1:2", "rate=1G")
    with lab.start("gpu2", f"{standby} -g 0xaa000000000030"):
        eventually(lambda: "SMINFO_" in lab.weft("mad", "--", "sminfo", 13).stdout, "the standby")
        writer = "ib_write_bw -d weft0 -D 600 -F"
        with lab.start("gpu2", writer):
            lab.wait_for_port("gpu2", 18515)
            with lab.start("gpu1", f"{writer} -i 2 -u 20 gpu2") as client:
                moves()
                assert "SMINFO_STANDBY" in lab.mad("sminfo 13")
                lab.must("sm", "stop")
                eventually(lambda: "lid 13 " in lab.weft("mad", "--", "sminfo").stdout, "a master")
                assert "SMINFO_MASTER" in lab.mad("sminfo")
                # Only a manager that works can lead the traffic round this.
                spine = min(exits_on_the_way(lab, 11, 12) & SPINE_EXITS)
                lab.must("link", "down", f"{spine[0]}:{spine[1]}")
                moves()
                assert client.is_running()
                lab.must("link", "up", f"{spine[0]}:{spine[1]}")
    lab.must("link", "set", "gpu1:2", "rate=unlimited")
    lab.must("sm", "restart")
    lab.must("wait")


def test_an_hca_is_unplugged_and_plugged(lab):
    lab.must("node", "unplug", "gpu2/2")
    assert lab.sh("gpu2", "echo 1 >/sys/bus/pci/rescan; ls /sys/class/infiniband") == "weft0\n"
    assert lab.port("leaf-b", 2)["state"] == "Down"
    lab.must("node", "unplug", "gpu2")
    lab.must("node", "plug", "gpu2")
    lab.must("wait")
    test_ipoib_takes_the_port_that_has_a_cable(lab)
    assert lab.sh("gpu2", "cat /sys/class/infiniband/weft1/ports/1/lid") == "0xd\n"


def test_a_guest_is_stopped_and_started(lab):
    lab.sh("gpu1", "touch /tmp/before")
    lab.must("node", "stop", "gpu1")
    assert (lab.status()["state"], lab.port("leaf-a")["state"]) == ("running", "Down")
    assert "weft node start gpu1" in lab.weft("exec", "gpu1", "--", "true").stderr
    lab.must("node", "start", "gpu1")
    lab.must("wait")
    lab.sh("gpu1", "[ ! -e /tmp/before ]; dmesg -C; ping -c 1 -w 60 gpu2")
    assert lab.port("gpu1", 2)["lid"] == 11
