# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Production's OpenSM: its options, its routing engine, its partitions on NDR, and its program."""

import os
import re
import shutil
import signal
import time

import pytest

from labs import EXAMPLES, Lab, eventually, layer_root


@pytest.fixture
def own_opensm(tmp_path):
    """Debian's under another prefix, and with another version in its log."""
    (tmp_path / "own/sbin").mkdir(parents=True)
    shutil.copytree(
        f"{layer_root()}/usr/lib/x86_64-linux-gnu", tmp_path / "own/lib",
        ignore=lambda _, names: [name for name in names if not re.match("libopensm|libosm", name)],
    )
    program = tmp_path / "own/sbin/opensm"
    shutil.copy(f"{layer_root()}/usr/sbin/opensm", program)
    program.write_bytes(program.read_bytes().replace(b"OpenSM 3.3.", b"OpenSM 9.9."))
    return program


def test_every_option_that_opensm_writes_out_is_taken(own_lab, tmp_path):
    own_lab.up_without_guests("star:2")
    own_lab.mad(f"opensm -c {tmp_path}/opensm.conf")
    own_lab.must("down")
    assert "honor_guid2lid_file" in (tmp_path / "opensm.conf").read_text()
    result = own_lab.weft("up", "star:2", "--vm", "none", "--sm-config", tmp_path)
    assert result.returncode == 0 and not re.search("warning|guid2lid", result.stderr)
    own_lab.must("sm", "reload")
    own_lab.must("traffic", "run", "ring", "--bytes", "64K")


def test_an_engine_that_opensm_gives_up_on_is_named_everywhere(own_lab, tmp_path):
    said = "given up on the routing engine ftree, and the routes are minhop's"
    (tmp_path / "opensm.conf").write_text("routing_engine ftree\n")
    simulate = ["sim", "torus:3x3", "permutation", "--sm-config", tmp_path]
    result = own_lab.weft(*simulate)
    assert (result.returncode, result.stdout) == (1, "") and said in result.stderr
    assert said in own_lab.weft("up", "torus:3x3", "--vm", "none", "--sm-config", tmp_path).stderr
    assert said in own_lab.weft("routes", "save", "-").stderr
    assert said in own_lab.weft("diagnose", "--time", "1ms").stdout
    assert own_lab.weft("sm", "reload").returncode == 1
    own_lab.must("down")
    (tmp_path / "opensm.conf").write_text("routing_engine ftree,minhop\n")
    own_lab.must(*simulate)


def test_flows_take_their_paths_service_levels_unless_one_is_given(own_lab):
    def level_of(flow):
        lids = ":".join(str(ports[f"{flow[end]}:1"]["lid"]) for end in ("from", "to"))
        return int(re.search(r"sl\.+0x(\w)", own_lab.mad(f"saquery -p --src-to-dst {lids}"))[1], 16)

    own_lab.up_without_guests(EXAMPLES / "torus/lab.toml")
    ports = own_lab.ports()
    command = ["traffic", "run", "incast", "node1", "--bytes", "64K"]
    flows = own_lab.json(*command)["flows"]
    assert [flow["sl"] for flow in flows] == list(map(level_of, flows))
    assert len({flow["sl"] for flow in flows}) > 1
    assert {flow["sl"] for flow in own_lab.json(*command, "--sl", 0)["flows"]} == {0}


@pytest.mark.parametrize("speed, rate", [("HDR", 17), ("NDR", 21), ("XDR", 22)])
def test_a_path_has_the_best_rate_that_opensm_can_name(own_lab, speed, rate):
    own_lab.up_without_guests(f"star:2,speed={speed}")
    path = own_lab.mad(f"saquery -p --src-to-dst {own_lab.port('node1')['lid']}:"
                       f"{own_lab.port('node2')['lid']}")
    assert int(re.search(r"rate\.+0x(\w+)", path)[1], 16) & 63 == rate
    assert f"4x{speed}" in own_lab.mad("ibnetdiscover")


def test_a_users_own_opensm_runs_on_the_host(own_lab, own_opensm):
    own_lab.up_without_guests("star:2", "--opensm", own_opensm)
    assert "OpenSM 9.9." in own_lab.opensm_log()
    own_opensm.write_bytes(own_opensm.read_bytes().replace(b"OpenSM 9.9.", b"OpenSM 9.8."))
    own_lab.must("sm", "reload")
    assert "OpenSM 9.8." in own_lab.opensm_log()


@pytest.mark.long
def test_a_users_own_opensm_runs_in_a_guest(own_opensm):
    with Lab("own").up("star:1", "--opensm", own_opensm) as lab:
        assert "OpenSM 9.9." in lab.opensm_log() and lab.port("node1")["state"] == "Active"


def test_on_ndr_a_fresh_lab_has_ipoib_at_once_and_no_errors(tmp_path):
    (tmp_path / "partitions.conf").write_text("Default=0x7fff, ipoib, mtu=5, rate=17 : ALL=full;\n")
    with Lab("ndr").up("star:2,speed=NDR", "--sm-config", tmp_path, "--memory", "512M") as lab:
        assert lab.sh("node2", "cat /sys/class/net/ib0/carrier") == "1\n"
        lab.sh("node1", "ping -c 1 -W 60 node2-ib; ping -c 1 -W 60 node2-ib6")
        assert "400 Gb/sec (4X NDR)" in lab.sh("node1", "ibstatus")
        assert "0 ports have errors" in lab.mad("ibqueryerrors")


@pytest.mark.long
def test_a_broadcast_group_that_a_port_cannot_join_gets_a_warning(own_lab, tmp_path):
    (tmp_path / "partitions.conf").write_text("Default=0x7fff, ipoib, rate=17 : ALL=full;\n")
    result = own_lab.weft("up", "star:1,speed=QDR", "--accel", "tcg", "--sm-config", tmp_path)
    assert result.returncode == 0 and "node1 has no IPoIB" in result.stderr


@pytest.mark.long
def test_a_link_that_returns_during_a_sweep_is_found_though_traps_are_ignored(own_lab):
    own_lab.up_without_guests("star:3")
    # OpenSM ignores a switch's traps after ten in a row.
    with own_lab.fault("flap node2 down=20ms up=20ms count=10") as flap:
        eventually(lambda: flap.hits == 10, "the flaps")
    with own_lab.fault("delay node1 time=80ms"):  # which makes a sweep last
        time.sleep(3)
        own_lab.must("link", "down", "node2:1")
        os.kill(own_lab.process("opensm"), signal.SIGHUP)
        time.sleep(0.1)
        own_lab.must("link", "up", "node2:1")
        eventually(lambda: own_lab.port("node2")["state"] == "Active", "OpenSM to find the link")
