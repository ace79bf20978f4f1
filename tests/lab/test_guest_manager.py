# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Two guests on one cable, with OpenSM in the first and its configuration on the host."""

import re

import pytest

from labs import BUILT_TESTS, TOP, eventually

PARTITIONS = "Default=0x7fff, ipoib : ALL=full;\nred=0x10 : {}1={}, {}1={};\n"


@pytest.mark.long
def test_partitions_are_rehearsed_on_guests(own_lab, tmp_path):
    def set_memberships(first, second):
        (tmp_path / "partitions.conf").write_text(
            PARTITIONS.format("0x060001000001000", first, "0x060001000002000", second)
        )

    def red_write():
        command = "ib_write_bw --pkey_index=1 -n 10 -u 10 -F"
        with own_lab.start("node1", command):
            own_lab.wait_for_port("node1", 18515)
            return own_lab.weft("exec", "node2", "--", *command.split(), "node1")

    set_memberships("full", "limited")
    (tmp_path / "lab.toml").write_text(
        f'version = 1\ntopology = "back-to-back"\nsm-config = "."\nshare = "{TOP}:ro"\ncpus = 2\n'
    )
    own_lab.must("up", tmp_path / "lab.toml", "--accel", "tcg", "--cpus", 1)
    assert own_lab.status()["subnet_managers"][0] == {
        "node": "node1", "native": False, "state": "running", "routing_fallback": None
    }
    assert own_lab.sh("node1", f"nproc; ls {BUILT_TESTS}").startswith("1\n")
    assert red_write().returncode == 0

    set_memberships("limited", "limited")
    own_lab.must("sm", "reload")
    result = red_write()
    assert result.returncode != 0 and "Failed status 12" in result.stderr  # retries ran out
    eventually(lambda: "Bad P_Key" in own_lab.opensm_log(), "the trap")

    # The kernel's RMPP, to the host's.
    assert len(re.findall("NodeRecord", own_lab.mad("saquery NodeRecord", "node2"))) == 2
    own_lab.must("sm", "stop")
    assert own_lab.status()["subnet_managers"][0]["state"] == "stopped"
    own_lab.must("sm", "restart")
    assert "SMINFO_MASTER" in own_lab.sh("node2", "sminfo")
