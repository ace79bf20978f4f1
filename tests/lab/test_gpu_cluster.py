# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A GPU cluster's own software, by the recipes. Most of it is a large download."""

import os
import re
import subprocess

import pytest

from conda import conda_environment
from labs import EXAMPLES, TIMEOUT, TOP, WEFT, layer_root
from workloads import run_recipe

MIB = 2**20
RAILS = "rail:4,hcas=2,unit=2,spines=2,speed=NDR"
NATIVE, GUESTS = ["--native", "all"], []
PLUGIN = ["--plugin", "/run/weft/lib/libnccl-net-weft.so"]
on_both = pytest.mark.parametrize("kind", [NATIVE, GUESTS], ids=["native", "guests"])


@pytest.fixture(scope="module")
def nccl(tmp_path_factory):
    folder = conda_environment(tmp_path_factory.mktemp("conda") / "nccl", "nccl=2.32")
    return folder / "lib/libnccl.so.2"


def received(lab, hcas=1):
    """The bytes that each HCA of the four hosts has had from the fabric."""
    ports = lab.ports()
    names = [f"node{host}/{hca + 1}" if hcas > 1 else f"node{host}"
             for host in range(1, 5) for hca in range(hcas)]
    return [ports[f"{name}:1"]["counters"]["receive_bytes"] for name in names]


def rdma_requests(lab):
    """Of the host that has served fewest. IPoIB, which is on the fabric too, makes none."""
    script = "cat /sys/class/infiniband/*/ports/1/hw_counters/rx_*_requests"
    return min(sum(map(int, lab.sh(node, script).split())) for node in lab.guests())


def packages(*names):
    return [word for name in names for word in ("--package", name)]


@pytest.mark.parametrize(
    "source, flags, complaint",
    [
        ("", "", "is not NCCL"),
        ("VERSION(21403) TABLE", "", "does not know the network table of NCCL 2.14.3"),
        ("VERSION(30001) TABLE HIDDEN int ncclNetVersion[] = {13};", "", "table of NCCL 3.0.1"),
        ("VERSION(23203) TABLE HIDDEN int ncclNetVersion[] = {12};", "-s", "that is not stripped"),
    ],
)
def test_a_library_that_cannot_be_driven_is_refused_by_name(
    own_lab, tmp_path, source, flags, complaint
):
    (tmp_path / "nccl.c").write_text(f"""#define HIDDEN __attribute__((visibility("hidden")))
        #define VERSION(n) int ncclGetVersion(int *code) {{ *code = n; return 0; }}
        #define TABLE HIDDEN int ncclNetIb, _Z12ncclDebugLog17ncclDebugLogLevelmPKciS1_z;
        {source}""")
    subprocess.run(f"cc -shared {flags} -o nccl.so nccl.c", shell=True, cwd=tmp_path, check=True)
    own_lab.up(*NATIVE)
    command = ["weft-nccl", "--library", tmp_path / "nccl.so", "node1"]
    result = own_lab.weft("exec", "node1", "--", *command)
    assert result.returncode == 2 and complaint in result.stderr


@pytest.mark.parametrize("name, words", [("rds", "must be a guest"), ("slurm", "writes to /etc")])
def test_a_recipe_refuses_to_change_this_machine(own_lab, name, words):
    assert words in run_recipe(own_lab.up(*NATIVE), name, fails=True)


@pytest.mark.long
@on_both
def test_nccls_transport_and_the_plugin(own_lab, nccl, kind):
    lab = own_lab.up(RAILS, *kind, "--share", f"{nccl.parent}:ro")
    output = run_recipe(lab, "nccl", "--library", nccl, NCCL_IB_QPS_PER_CONNECTION="4")
    assert output.count("NET/IB : Using [0]weft0:1/IB [1]weft1:1/IB") == 4 and "WARN" not in output
    # NCCL flushes only where a dma-buf can be registered, and never after an empty message.
    right = f"are right; devices: 2, flushes by RDMA read: {14 if kind is GUESTS else 0}\n"
    assert output.count("all 3301640 bytes from rank") == output.count(right) == 4
    assert min(received(lab, 2)) > 3301640 / 2
    assert run_recipe(lab, "nccl", "--library", nccl, "--merge").count("right; devices: 1") == 4
    assert not any(each["reductions"] for each in lab.json("reductions")["switches"])

    output = run_recipe(lab, "nccl", "--library", nccl, *PLUGIN)
    sums = re.findall(r"all (\d+) bytes of all-reduces are right, in fp32 fp16 bf16", output)
    assert len(sums) == 4 and output.count("has a tree on weft1:1") == 4 and "WARN" not in output
    switches = lab.json("reductions")["switches"]
    # A host's bytes enter its leaves, and each pair of hosts' sums enter a spine.
    assert sum(each["bytes"] for each in switches) == 6 * int(sums[0])
    assert not any(each["trees"] for each in switches)


@pytest.mark.long
def test_the_plugin_finds_an_hcas_second_port(own_lab, nccl):
    lab = own_lab.up("star:3,ports=2", *NATIVE)
    output = run_recipe(lab, "nccl", "--library", nccl, *PLUGIN)
    assert output.count("has a tree on weft0:2") == output.count("all-reduces are right") == 3
    output = run_recipe(lab, "nccl", "--library", nccl, *PLUGIN, NCCL_IB_HCA="weft0:2")
    assert output.count("has a tree on weft0:2") == output.count("has a tree") == 3


@pytest.mark.long
@pytest.mark.parametrize(
    "version, says", [("2.29", "all-reduces are right"), ("2.27", "network table of NCCL 2.27")]
)
def test_an_older_nccl_works_or_is_refused(own_lab, tmp_path, version, says):
    library = conda_environment(tmp_path / "nccl", f"nccl={version}") / "lib/libnccl.so.2"
    lab = own_lab.up(*NATIVE)
    assert says in run_recipe(lab, "nccl", "--library", library, *PLUGIN, fails=version == "2.27")


@pytest.mark.long
@on_both
def test_pytorch(own_lab, kind):
    lab = own_lab.up(RAILS, *kind, *packages("python3-torch"), "--memory", "2G")
    output = run_recipe(lab, "pytorch", timeout=4 * TIMEOUT)
    assert "on 4 ranks, the loss equals that of one process in all 20 steps" in output
    assert min(received(lab, 2)) > 10 * MIB and rdma_requests(lab) > 20


@pytest.mark.long
def test_the_gpu_recipe_starts_its_ranks(own_lab):
    lab = own_lab.up(EXAMPLES / "ai.toml")
    output = run_recipe(lab, "pytorch-gpu", "python3", "--backend", "gloo")
    assert "on 4 ranks, the loss equals that of one process" in output


@pytest.mark.long
@pytest.mark.skipif("CUDA_PYTHON" not in os.environ, reason="set CUDA_PYTHON, which needs a GPU")
@pytest.mark.parametrize("adds", [False, True], ids=["hosts", "switches"])
@pytest.mark.parametrize(
    "recipe, verdict",
    [
        ("nccl-gpu", "every collective is right on 4 ranks"),
        ("pytorch-gpu", "on 4 ranks, the loss equals that of one process"),
    ],
    ids=["collectives", "training"],
)
def test_a_gpu_with_nccl(own_lab, recipe, verdict, adds):
    lab = own_lab.up("star:4", *NATIVE)
    plugin = {"NCCL_NET_PLUGIN": PLUGIN[1], "NCCL_COLLNET_ENABLE": "1"} if adds else {}
    output = run_recipe(lab, recipe, os.environ["CUDA_PYTHON"], **plugin)
    assert "NET/IB : Using [0]weft0" in output and verdict in output
    assert min(received(lab)) > 10 * MIB
    assert any(each["reductions"] for each in lab.json("reductions")["switches"]) == adds


@pytest.mark.long
@on_both
def test_gloo(own_lab, kind):
    lab = own_lab.up("star:4", *kind, *packages("libgloo-dev"))
    assert run_recipe(lab, "gloo").count("is right on 4 ranks") == 7
    assert min(received(lab)) > 8 * MIB and rdma_requests(lab) > 7


@pytest.mark.long
@on_both
def test_ucc(own_lab, tmp_path, kind):
    prefix = conda_environment(tmp_path / "ucc", "openmpi", "ucc")
    root = ["--native-root", "guest"] * (kind is NATIVE)
    lab = own_lab.up("star:4", *kind, *root, "--share", prefix)
    output = run_recipe(lab, "ucc", prefix)
    assert "every collective is right on 4 ranks" in output and "ERROR" not in output
    assert set(re.findall(r"coll_init: (\w+)", output)) == {
        "Allreduce", "Reduce", "Reduce_scatter", "Allgather", "Alltoall", "Bcast", "Barrier"
    }
    assert min(received(lab)) > 2 * MIB and rdma_requests(lab) > 0


@pytest.mark.long
@on_both
def test_ceph_loses_an_osd_and_no_object(own_lab, kind):
    lab = own_lab.up("star:4", *kind, *packages("ceph-mon", "ceph-osd"), "--memory", "2G")
    output = run_recipe(lab, "ceph", timeout=4 * TIMEOUT)
    assert "3 osds: 2 up" in output and "all 12 objects are right" in output
    client, *osds = received(lab)
    assert client > 40 * MIB and sum(osds) > 40 * MIB and min(osds) > 2 * MIB
    script = "grep 'ib0:' /proc/net/dev"
    assert int(lab.sh("node1", script).split()[1]) < 4 * MIB, "the objects came by IPoIB"


@pytest.mark.long
def test_pnfs_takes_the_data_round_the_server(own_lab):
    lab = own_lab.up("star:3", *packages("xfsprogs"))
    output = run_recipe(lab, "pnfs")
    assert "err= 0" in output and "pnfs=LAYOUT_SCSI" in output and "the same file" in output
    calls = dict(re.findall(r"(\w+): (\d+) \d+ \d+", output))
    assert (calls["READ"], calls["WRITE"]) == ("0", "0") and int(calls["LAYOUTGET"]) > 0
    client = lab.counters("node3")
    assert min(client["transmit_bytes"], client["receive_bytes"]) > 15 * MIB
    assert lab.counters("node1")["receive_bytes"] > 15 * MIB


@pytest.mark.long
@on_both
def test_slurm_places_a_job_on_one_leaf_and_starts_a_split_lab(own_lab, kind):
    topology, cache = "spine-leaf:4,leaves=2,spines=2", layer_root().rsplit("/", 3)[0]
    shares = ["--share", f"{TOP}:ro", "--share", cache, "--memory", "2G"]
    slurm = packages("slurmctld", "slurmd", "slurm-client", "munge", "bubblewrap")
    lab = own_lab.up(topology, *kind, *slurm, *shares)
    output = run_recipe(lab, "slurm", topology, timeout=2 * TIMEOUT)
    assert sorted(re.findall(r"switch3\.\S+", output)) == [
        "switch3.switch2.node3", "switch3.switch2.node4"
    ]
    assert "right on 2 ranks" in output and "right on 4 ranks" in output
    before = received(lab)
    assert min(before) > 2 * MIB and rdma_requests(lab) > 0

    # A lab within the lab, whose cables between ranks are MPI over the outer fabric.
    for node in lab.guests() if kind is GUESTS else []:
        lab.sh(node, "modprobe tun")
    inner = "ssh node4 'head -c 4M /dev/urandom | tee /dev/shm/sent' | md5sum; " \
        "ssh node4 'md5sum </dev/shm/sent'"
    command = ["env", f"WEFT_CACHE={cache}", "srun", "--nodelist", "node1,node3", f"{WEFT}-rank"]
    command += [topology, *NATIVE, "--", WEFT, "exec", "node1", "--", "sh", "-ec", inner]
    here, there = lab.run("node1", command).stdout.splitlines()
    assert here == there and received(lab)[0] > before[0] + 4 * MIB


SURVIVED = {
    "pulled-cable": "link-down at switch1:3",
    "flapping-link": "flapping at switch1:2",
    "dead-spine": "switch-down at switch5",
    "slow-rail": "congestion at switch1:2",
    "dead-sm": "missing-manager at ",
}
FAULTS = [*SURVIVED, "dead-port", "dead-hca"]
CUT_OFF = "link-down at switch1:2"


def assert_was_in_the_way(lab, fault):
    """Routes could miss a spine or its cable. The other faults are at a host."""
    if fault in ("pulled-cable", "dead-spine"):
        assert lab.ports()["switch1:3"]["counters"]["transmit_bytes"] > MIB / 4


@pytest.mark.long
@on_both
@pytest.mark.parametrize("fault", FAULTS)
def test_pytorch_in_the_drill(own_lab, fault, kind):
    lab = own_lab.up(RAILS, *kind, *packages("python3-torch"), "--memory", "2G")
    output = run_recipe(lab, "drill", fault, "pytorch", fails=fault not in SURVIVED,
                        timeout=2 * TIMEOUT)
    print(output)
    assert SURVIVED.get(fault, CUT_OFF) in output.partition("== weft diagnose")[2]
    if fault in SURVIVED:
        assert "the loss equals that of one process" in output
        assert_was_in_the_way(lab, fault)
    else:
        also = "|local catastrophic error|failed to arm iface" * (fault == "dead-hca")
        assert re.search(f"transport retry counter exceeded{also}", output)
    assert not [line for line in lab.processes().values() if "train.py" in line]


@pytest.mark.long
@on_both
@pytest.mark.parametrize("fault", FAULTS)
def test_nccl_in_the_drill(own_lab, nccl, fault, kind):
    lab = own_lab.up(RAILS, *kind, "--share", f"{nccl.parent}:ro")
    output = run_recipe(lab, "drill", fault, "nccl", "--library", nccl, fails=fault not in SURVIVED)
    print(output)
    assert SURVIVED.get(fault, CUT_OFF) in output.partition("== weft diagnose")[2]
    if fault in SURVIVED:
        assert output.count("are right; devices: 2") == 4
        assert ("async event: port error" in output) == (fault == "flapping-link")
        assert_was_in_the_way(lab, fault)
    else:
        cause = "async fatal event" if fault == "dead-hca" else "IBV_WC_RETRY_EXC_ERR(12)"
        assert cause in output and "are right" not in output and "is wrong" not in output


@pytest.mark.long
def test_nccl_fails_over_to_the_other_rail(own_lab, nccl):
    output = run_recipe(
        own_lab.up(RAILS, *NATIVE), "drill", "dead-port", "nccl", "--library", nccl, "--merge",
        NCCL_IB_RESILIENCY_PORT_FAILOVER="1", NCCL_IB_TIMEOUT="16",
    )
    print(output)
    assert output.count("are right; devices: 1") == 4
    assert CUT_OFF in output and "Device 0 marked as failed" in output


@pytest.mark.long
def test_a_tree_that_loses_its_spine_is_an_error_on_every_rank(own_lab, nccl):
    lab = own_lab.up(RAILS, *NATIVE)
    output = run_recipe(lab, "drill", "dead-spine", "nccl", "--library", nccl, *PLUGIN, fails=True)
    print(output)
    assert output.count("has failed with ncclRemoteError") == 4


@pytest.mark.long
def test_the_demo():
    demo = subprocess.run(
        ["make", "-s", "-C", TOP, "demo-ai"], capture_output=True, text=True, timeout=2 * TIMEOUT
    )
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "the loss equals that of one process" in demo.stdout
    assert SURVIVED["pulled-cable"] in demo.stdout
