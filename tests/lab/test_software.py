# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Real software between two guests: the manual's recipes, and the rest of each family."""

import re

import pytest

from labs import TIMEOUT, eventually
from websites import serving
from workloads import last_words, ping_pong, recipe

LAB_OPTIONS = ["--kernel", "node2=latest", "--memory", "2G"]
MIB = 2**20


@pytest.mark.debug_kernel
def test_rping(lab):
    recipe(lab, "connection-manager", 100 * 60000, 100 * 60000)


@pytest.mark.parametrize(
    "server, client, says, least",
    [
        ("ucmatose -C 100 -S 1000", "-s node1-ib", "return status 0", 100_000),
        ("udaddy -C 100 -S 1000", "-s node1-ib", "return status 0", 100_000),
        ("rstream -T v -T b -S 65536 -I 10 -C 2", "-s node1-ib", "custom", 20 * 65536),
        ("ib_write_bw -R -F -n 100", "node1-ib", " 65536 ", 100 * 65536),
    ],
    ids=["ucmatose", "udaddy", "rstream", "perftest"],
)
def test_connection_manager(lab, server, client, says, least):
    listening = f"rdma resource show cm_id | grep 'LISTEN.*comm {server.split()[0]}' || true"
    with lab.crossing() as crossed, lab.start("node1", server) as process:
        eventually(lambda: lab.sh("node1", listening), "the server")
        output = lab.sh("node2", f"{server} {client} 2>&1")
        output += last_words(process)
    assert process.wait().status == 0 and says in output and "verification failed" not in output
    assert crossed["node1"] >= least


@pytest.mark.debug_kernel
def test_multicast_through_the_sa_and_the_switch(lab):
    command = f"timeout {TIMEOUT} stdbuf -oL mckey -m 239.1.2.3 -C 50 -S 1000"
    with lab.crossing() as crossed, lab.start("node1", f"{command} -b node1-ib") as receiver:
        receiver.wait_for_output("receiving data")
        assert "return status 0" in lab.sh("node2", f"{command} -b node2-ib -s")
        assert receiver.wait().status == 0
    assert crossed["node1"] >= 50 * 1000


@pytest.mark.long
def test_qperf(lab):
    tests = "rc_bw uc_bw ud_lat rc_rdma_read_bw rc_rdma_write_bw ver_rc_compare_swap"
    with lab.crossing() as crossed, lab.start("node1", "qperf"):
        lab.wait_for_port("node1", 19765)
        output = lab.sh("node2", f"qperf node1 -t 1 {tests} ver_rc_fetch_add 2>&1")
        output += lab.sh("node2", "qperf node1-ib -t 1 -cm1 rc_lat 2>&1")
    assert len(re.findall(r"(bw|latency|msg_rate) += +[1-9]", output)) == 9
    assert min(crossed.values()) > MIB


@pytest.mark.parametrize("kind", ["bw", "lat"])
@pytest.mark.parametrize(
    "operation, transport",
    [
        *[("send", transport) for transport in ("UC", "UD", "XRC")],
        *[("write", transport) for transport in ("UC", "XRC")],
        ("read", "XRC"),
        *[("atomic", f"{transport} -A CMP_AND_SWAP") for transport in ("RC", "XRC")],
        *[("atomic", f"{transport} -A FETCH_AND_ADD") for transport in ("RC", "XRC")],
    ],
)
def test_perftest_on_other_transports(lab, operation, transport, kind):
    size = 8 if operation == "atomic" else 2048
    options = "" if operation == "atomic" else f"-s {size}"
    with lab.crossing() as crossed:
        lab.pair(f"ib_{operation}_{kind} -c {transport} {options} -n 200 -F")
    assert crossed["node2" if operation == "read" else "node1"] >= 200 * size


@pytest.mark.debug_kernel
def test_ipoib(lab):
    assert lab.sh("node1", "cat /sys/class/net/ib0/mtu") == "4092\n"
    features = lab.sh("node1", "ethtool -k ib0")
    for feature in "rx-checksumming", "tx-checksum-ipv4", "tx-tcp-segmentation":
        assert f"{feature}: on" in features
    recipe(lab, "ipoib", 4 * 12 * MIB, 4 * 4 * MIB)


@pytest.mark.parametrize("name", ["nvme", "iser", "srp"])
def test_storage(lab, name):
    assert "err= 0" in recipe(lab, name, 15 * MIB, 15 * MIB)


def test_nfs_serves_data_and_programs(lab):
    assert "err= 0" in recipe(lab, "nfs", 15 * MIB, 15 * MIB)
    # The two have their code at the same places, and each is read into pages that the other had.
    lab.sh("node1", """cd /srv/export; echo 'int main(void) { return STATUS; }' >main.c
        cc -DSTATUS=3 -o three main.c; cc -DSTATUS=4 -o four main.c""")
    with lab.crossing() as crossed:
        statuses = lab.sh("node2", """mount -t nfs4 -o proto=rdma,port=20049 node1-ib:/ /mnt
            for program in three four three four three four three four three four; do
                echo 1 >/proc/sys/vm/drop_caches; /mnt/$program || echo $?
            done; umount /mnt""")
    assert statuses.split() == ["3", "4"] * 5 and crossed["node2"] > 10 * 8192


def test_rds(own_lab):
    """Linux keeps an RDS connection for ever, and would complain when a shared lab is reset."""
    lab = own_lab.up()
    script = "cat /sys/class/infiniband/weft0/ports/1/hw_counters/rx_write_requests"
    before = int(lab.sh("node2", script))
    output = recipe(lab, "rds", 1_700_000, 1_700_000 + MIB)
    assert "all 60 messages are right" in output and "the RDMA write is right" in output
    assert int(lab.sh("node2", script)) > before


@pytest.mark.long
def test_ucx(lab):
    assert recipe(lab, "ucx", 2 * 200 * 65536).count("Final:") == 2


def test_libfabric(lab):
    recipe(lab, "libfabric", 100 * 65536, 100 * 65536)


@pytest.mark.debug_kernel
def test_mpi(lab):
    assert recipe(lab, "mpi", 10 * MIB, 10 * MIB).count("is right on 4 ranks") == 6


def test_monitoring(lab):
    before = lab.counters("node1")["receive_bytes"]
    output = recipe(lab, "monitoring", 100 * 65536)
    assert re.search(r"link weft0/1 .*state ACTIVE physical_state LINK_UP", output)
    assert re.search(r"lqpn 1 type GSI state RTS", output)
    assert int(re.search(r"rx_write_requests (\d+)", output)[1]) >= 100
    assert 'node_scrape_collector_success{collector="infiniband"} 1' in output
    received = float(re.search(r"port_data_received_bytes_total\S+ (\S+)", output)[1])
    assert before + 100 * 65536 <= received <= lab.counters("node1")["receive_bytes"]


def test_the_api_runs_commands_and_follows_guests_messages(lab):
    with serving(lab) as site:
        command = ["sh", "-c", 'echo "$0"; echo no >&2; exit 3', "-x; $HOME"]
        result = site.call("POST", "exec", node="node2", command=command)
        assert result == {"status": 3, "stdout": "-x; $HOME\n", "stderr": "no\n", "results": []}
        site.call("POST", "exec", 504, node="node2", command=["sleep", "1000"], timeout="1s")
        with ping_pong(lab):
            trace = site.call("POST", "trace", timeout="1m", **{"from": "node1", "to": "node2"})
            pairs = site.call("GET", "node", name="node1")["queue_pairs"]
        assert site.call("GET", "diagnosis", time="1s")["subnet_managers"][0]["state"] == "master"
    assert trace["complete"] and trace["packets"][0]["hops"][1]["from"] == "switch1:2"
    assert {"SMI", "GSI", "UD", "RC"} <= {pair["type"] for pair in pairs}


def test_a_container(lab):
    output = recipe(lab, "container", 1000 * 4096, 1000 * 4096)
    assert output.count("1000 iters") == 2 and "invalid data" not in output


def test_an_hca_can_have_mlx5s_name(lab):
    assert recipe(lab, "mlx5-names", 1000 * 4096, 1000 * 4096).count("CA 'mlx5_0'") == 2
