# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Starting and ending labs, in every way that can go wrong."""

import json
import os
import signal
import subprocess
import time

import pytest

from labs import eventually, processes_of, stopped

SMALL = ["star:1", "--accel", "tcg", "--memory", "512M"]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("up --vms node1", 2, 'unknown option "--vms"'),
        ("upp", 2, 'unexpected "upp"'),
        ("up ring:4", 2, "neither a file nor a generator, such as star:4"),
        ("up star:255", 2, "hosts is from 1 to 254"),
        ("up star:64,hcas=2,ports=2", 2, "hosts is from 1 to 63"),
        ("up star:2,ports=3", 2, "ports is from 1 to 2"),
        ("up star:2,hca=2", 2, 'no option "hca"'),
        ("up --package a;b", 2, "not the name of one Debian package"),
        ("up --setup /nonesuch", 2, "not a file"),
        ("up --disk x.img", 2, "not NODE=FILE"),
        ("up --disk node1=/nonesuch/x.img", 2, "no folder"),
        ("up --vm node3", 2, 'no node "node3"'),
        ("up --vm switch1", 2, "is a switch"),
        ("up star:5 --sm node5", 2, "node5 has no VM"),
        ("up --memory lots", 2, "not a size"),
        ("up --memory 64M", 2, "too little"),
        ("up --memory 900000G", 125, "lower --memory"),
        ("up --cpus 0", 2, "--cpus"),
        ("up --kernel 6.1", 2, "is not"),
        ("up --accel xen", 2, "neither"),
        ("up --arch riscv64", 2, "neither"),
        ("up --arch node2=arm64 --iommu", 2, "node2 is arm64, and so cannot have --iommu"),
        ("up --share /nonesuch", 2, "not a folder"),
        ("up --share /usr", 2, "would hide"),
        ("up --lab ../x", 2, "bad lab name"),
        ("run", 2, 'after "--"'),
        ("run --timeout soon -- true", 2, "not a time"),
        ("exec node1 --env A -- true", 2, "not NAME=VALUE"),
        ("exec node1 -- true", 125, 'start it with "weft up --lab own'),
        ("up --opensm /nonesuch", 2, "not a file"),
        ("up --sm-config /nonesuch", 2, "cannot read the folder"),
        ("link sideways switch1:1", 2, 'see "weft link --help"'),
        ("mad ibstat", 2, 'after "--"'),
        ("link down switch1:1", 125, "not running"),
        ("logs", 125, "not running"),
    ],
)
def test_a_mistake_gets_one_message(own_lab, arguments, status, words):
    result = own_lab.weft(*arguments.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr and result.stderr.count("weft: ") == 1


def test_a_missing_tool_is_named_with_its_fix(own_lab, tmp_path):
    for tool in "cat", "sha256sum", "uname":
        (tmp_path / tool).symlink_to(f"/usr/bin/{tool}")
    environment = {**os.environ, "PATH": str(tmp_path)}
    result = own_lab.weft("up", env=environment)
    assert result.returncode == 125 and "apt-get install bubblewrap" in result.stderr
    doctor = own_lab.weft("doctor", "--json", env=environment)
    assert doctor.returncode == 1 and not json.loads(doctor.stdout)["checks"][0]["ok"]
    assert json.loads(own_lab.must("doctor", "--json"))["ready"]


@pytest.mark.parametrize("command", ["down", "up --vm none"])
def test_a_folder_that_is_named_like_a_lab_is_left_alone(own_lab, tmp_path, command):
    tmp_path.chmod(0o700)
    (notes := tmp_path / f"{own_lab.name}.lab/notes").mkdir(parents=True)
    result = own_lab.weft(*command.split(), env={**os.environ, "WEFT_STATE": str(tmp_path)})
    assert result.returncode == 125 and "not a lab's folder" in result.stderr and notes.exists()


@pytest.mark.long
def test_a_guest_that_is_stalled_as_it_boots_keeps_the_hosts_time(own_lab):
    def read_clocks():
        before = time.monotonic()
        uptime = float(own_lab.sh("node1", "cat /proc/uptime").split()[0])
        return before, uptime, time.monotonic()

    own_lab.must("up", *SMALL, "--no-wait", "--cold-boot")
    eventually(own_lab.qemus, "QEMU")
    qemus = own_lab.qemus()
    for _ in range(150):
        with stopped(qemus):
            time.sleep(0.02)
        time.sleep(0.02)
    own_lab.must("wait")
    first = read_clocks()
    time.sleep(2)
    last = read_clocks()
    assert last[0] - first[2] - 0.05 < last[1] - first[1] < last[2] - first[0] + 0.05


@pytest.mark.long
def test_down_ends_a_stopped_lab_and_its_mapped_files_are_written(own_lab, tmp_path):
    (tmp_path / "data").write_bytes(bytes(5))
    program = f"""import mmap, time
file = open('{tmp_path}/data', 'r+b')
view = mmap.mmap(file.fileno(), 0)
view[:] = b'hello'
print(flush=True)
time.sleep(1000)"""
    own_lab.must("up", *SMALL, "--share", tmp_path)
    own_lab.sh("node1", f'(python3 -Sc "{program}" 2>&1 </dev/null &) | head -n 1')
    with stopped(own_lab.processes()):
        result = own_lab.weft("down")
    assert (result.returncode, result.stderr, own_lab.processes()) == (0, "", {})
    assert (tmp_path / "data").read_bytes() == b"hello"


def test_a_qemu_that_does_not_start_is_quoted(own_lab):
    result = own_lab.weft("up", *SMALL, "--qemu-arg", "-nonesuch")
    assert result.returncode == 125 and "-nonesuch: invalid option" in result.stderr
    assert own_lab.processes() == {}


def test_a_guest_that_does_not_boot_is_explained(own_lab):
    wrong_id = ["--qemu-arg=-global", "--qemu-arg=vfio-user-pci.x-pci-device-id=0x10f0"]
    result = own_lab.weft("up", *SMALL, *wrong_id)
    assert result.returncode == 125 and "failed to boot, while finding the HCA" in result.stderr
    assert "weft: boot failed" in own_lab.must("logs")


def test_run_passes_the_status_on_and_leaves_nothing(own_lab):
    script = f"(sleep 1000; : {own_lab.name}) >/dev/null 2>&1 & weft exec node1 -- sh -c 'exit 42'"
    assert own_lab.weft("run", *SMALL, "--", "sh", "-c", script).returncode == 42
    assert own_lab.processes() == {}


def test_run_has_a_time_limit(own_lab):
    result = own_lab.weft("run", *SMALL, "--no-wait", "--timeout", "1s", "--", "sleep", "1000")
    assert result.returncode == 124 and "time limit" in result.stderr
    assert own_lab.processes() == {}


def test_a_panic_is_shown_with_its_trace(own_lab):
    script = "weft exec node1 -- sh -c 'echo c >/proc/sysrq-trigger' 2>/dev/null; sleep 1000"
    result = own_lab.weft("run", *SMALL, "--", "sh", "-c", script)
    assert result.returncode == 123
    assert "Kernel panic" in result.stderr and "sysrq_handle_crash" in result.stderr


def test_without_a_subnet_manager_ports_wait_for_one(own_lab):
    own_lab.must("up", *SMALL, "--sm", "none")
    assert own_lab.port("node1")["state"] == "Init"
    assert own_lab.weft("wait", "--active", "--timeout", "1").returncode == 124
    own_lab.sh("node1", "opensm --once")
    own_lab.must("wait", "--active")

    os.kill(own_lab.process("weft-fabric"), signal.SIGKILL)
    eventually(lambda: own_lab.status()["state"] == "failed", "the failure to show")
    result = own_lab.weft("exec", "node1", "--", "true")
    assert result.returncode == 125 and "fabric ended with status 137" in result.stderr


@pytest.mark.parametrize(
    "victim, number",
    [("up", 9), pytest.param("up", 2, marks=pytest.mark.long),
     pytest.param("supervisor", 9, marks=pytest.mark.long)],
)
def test_an_interrupted_start_leaves_nothing_and_the_next_works(own_lab, victim, number):
    with subprocess.Popen(own_lab.command("up", *SMALL), stderr=subprocess.DEVNULL) as up:
        eventually(own_lab.qemus, "QEMU")
        started = own_lab.processes()
        with open(f"/proc/{up.pid}/task/{up.pid}/children") as children:
            os.kill(up.pid if victim == "up" else int(children.read()), number)
        assert up.wait(60) != 0
    eventually(lambda: not started.keys() & processes_of("").keys(), "its processes to end")
    own_lab.must("up", *SMALL)
    assert own_lab.port("node1")["state"] == "Active"
