# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The demo where it usually does not run: under KVM, on arm64, and in the container."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from labs import BUILT_TESTS, EXAMPLES, TIMEOUT, TOP, WEFT, check_demo, layer_root
from workloads import run_selftest, transfer_on_both_ports

pytestmark = pytest.mark.long

CACHE = Path(layer_root()).parents[2]
DEMO = TOP / "tools/demo"


def run(*command, minutes=30):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=60 * minutes
    )


def test_the_demo_runs_under_the_kvm_of_an_emulated_guest(own_lab):
    shares = ["--share", f"{TOP}:ro", "--share", CACHE]
    with own_lab.up(
        "star:1", "--memory", "5G", "--cpus", 2, "--package", "bubblewrap", *shares
    ) as lab:
        inner = lab.command("exec", "node1", "--env", f"WEFT_CACHE={CACHE}", "--", WEFT)
        assert "there is no /dev/kvm" in run(*inner, "doctor").stdout
        lab.sh("node1", "modprobe kvm_amd")
        assert "--accel kvm could run guests faster" in run(*inner, "doctor").stdout
        script = f"{DEMO} 1000; weft exec node1 -- dmesg | grep 'Hypervisor detected'"
        result = run(*inner, "run", "--accel", "kvm", "--memory", "512M", "--", "sh", "-ec", script)
        check_demo(result)
        assert "Hypervisor detected: KVM" in result.stdout and "no template" not in result.stderr


def test_the_demo_runs_between_an_arm64_and_an_amd64_guest(own_lab):
    result = run(*own_lab.command("up", "--arch", "node2=arm64"), minutes=60)
    assert result.returncode == 0 and "no template" not in result.stderr, result.stderr
    assert [own_lab.sh(node, "uname -m") for node in ("node1", "node2")] == [
        "x86_64\n",
        "aarch64\n",
    ]
    with own_lab.crossing() as crossed:
        assert "invalid data" not in "".join(own_lab.pair("ibv_rc_pingpong -c -e -n 200"))
        own_lab.sh("node2", "ping -c 1 node1-ib")
    assert min(crossed.values()) > 200 * 4096
    check_demo(
        run("env", f"WEFT_LAB={own_lab.name}", f"PATH={WEFT.parent}:{os.environ['PATH']}", DEMO)
    )


def build_for_arm64(*programs):
    """Returns a folder that is laid out as build/tests is."""
    out = TOP / "build/arm64"
    out.mkdir(exist_ok=True)
    guest = run(TOP / "qemu/guest/image", "layer", "guest", "arm64").stdout.strip()
    tools = layer_root("check") + "/usr/src/linux-tools"
    make = [TOP / "qemu/guest/enter", f"{guest}/root", "--ro-bind", TOP, "/weft", "--bind", out]
    make += ["/weft/build", "--ro-bind", tools, "/tools", "--", "env", "QEMU_CPU=neoverse-n1"]
    make += ["CPATH=/tools/tools/testing/selftests", "make", "-sj2", "-f/weft/qemu/guest/Makefile"]
    result = run(*make, *(f"/weft/build/tests/{program}" for program in programs))
    assert result.returncode == 0, result.stderr
    return out / "tests"


def test_an_arm64_guest_with_pages_of_16_kib(own_lab):
    options = ["--arch", "node2=arm64", "--kernel", "node2=16k", "--share", f"{TOP}:ro"]
    result = run(*own_lab.command("up", EXAMPLES / "both-links.toml", *options), minutes=60)
    assert result.returncode == 0, result.stderr
    assert own_lab.sh("node2", "getconf PAGESIZE") == "16384\n"
    selftests = ["hostile_test", "memory_test", "paging_test", "queues_test"]
    built = build_for_arm64("lab/programs/transfer", *(f"selftests/{name}" for name in selftests))
    own_lab.sh("node2", f"mount --bind '{built}' {BUILT_TESTS}")
    transfer_on_both_ports(own_lab)
    for name in selftests:
        run_selftest(own_lab, "node2", name)


def test_labs_run_in_the_container_with_no_privilege(tmp_path, monkeypatch, plain_podman):
    """The base is our own minimal Debian 13, so that no registry is needed."""
    monkeypatch.setenv("BUILDAH_ISOLATION", "chroot")
    if run("podman", "image", "exists", "localhost/weft-base").returncode != 0:
        with subprocess.Popen(
            ["tar", "-c", "-C", layer_root("seed"), "."], stdout=subprocess.PIPE
        ) as tar:
            subprocess.run(
                ["podman", "import", "-q", "-", "localhost/weft-base"], stdin=tar.stdout, check=True
            )
    flags = "CONTAINER_FLAGS=--network host --build-arg BASE=localhost/weft-base"
    subprocess.run(["make", "-C", TOP, "container", flags], check=True, timeout=12 * TIMEOUT)

    # What Docker's default profile denies to a container that has no capabilities.
    new_namespace = [0x20000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000]
    denied = [
        {
            "names": [
                "unshare",
                "setns",
                "mount",
                "umount2",
                "pivot_root",
                "chroot",
                "io_uring_setup",
            ]
        }
    ]
    denied += [{"names": ["clone3"], "errnoRet": 38}]
    for flag in new_namespace:
        test = {"index": 0, "value": flag, "valueTwo": flag, "op": "SCMP_CMP_MASKED_EQ"}
        denied.append({"names": ["clone"], "args": [test]})
    rules = [{**rule, "action": "SCMP_ACT_ERRNO"} for rule in denied]
    (tmp_path / "seccomp").write_text(
        json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules})
    )
    (work := tmp_path / "work").mkdir()
    work.chmod(0o777)
    podman = ["podman", "run", "--rm", "--network=none", "--cap-drop=all", "--user=4321"]
    podman += [
        "--passwd=false",
        "--security-opt=no-new-privileges",
        f"--security-opt=seccomp={tmp_path}/seccomp",
    ]
    podman += ["--timeout", 2 * TIMEOUT, "--volume", f"{work}:/work", "--workdir=/work", "weft"]
    assert run(*podman, "unshare", "--user", "true").returncode == 1
    check_demo(run(*podman))

    script = """weft exec node1 --user user -- sh -c 'hostname >made'
        weft cp node1:/etc/hosts .; weft mad -- ibnetdiscover; weft mad --from node2 -- ibstatus
        weft mad -- tshark --version; weft exec node2 -- ping -c 1 node1-ib; weft logs"""
    result = run(
        *podman,
        "weft",
        "run",
        "star:3",
        "--sm",
        "native",
        "--share",
        ".",
        "--",
        "sh",
        "-ec",
        script,
    )
    assert result.returncode == 0, result.stderr
    assert all(
        words in result.stdout for words in ('"node3 HCA-1"', "4: ACTIVE", "TShark", "SUBNET UP")
    )
    assert (work / "made").read_text() == "node1\n" and "node2-ib" in (work / "hosts").read_text()
    refused = run(*podman, "weft", "up", "--package", "hello")
    assert refused.returncode == 125 and "cannot add any" in refused.stderr
