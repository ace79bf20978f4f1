# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""weft installed, for a user who is not root and has no checkout; and in a plain Debian guest."""

import contextlib
import os
import pathlib
import re
import subprocess
import tempfile

import pytest

from labs import TIMEOUT, TOP, check_demo, in_root, layer_root, serving

pytestmark = pytest.mark.long

IMAGE = pathlib.Path(layer_root()).parents[1]
USER = 1000


def plain_debian(role, archive):
    mirror = re.search(
        r"https?://\S+", pathlib.Path(layer_root(), "etc/apt/sources.list").read_text()
    )[0]
    with archive.open("wb") as output:
        build = [TOP / "tests/lab/plain-debian/build", role, TOP / "build/deb", mirror]
        subprocess.run(build, stdout=output, check=True, timeout=3600)


@pytest.fixture
def folder():
    """One that any user can reach."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        os.chmod(name, 0o755)
        yield pathlib.Path(name)


def run_the_demo(prefix, *binds):
    """Of this host's cache, it has only the layers that a default lab needs."""
    cache = f"/tmp/home/.cache/weft/{IMAGE.name}"
    command = ["bwrap", "--die-with-parent", "--dev", "/dev", "--bind", "/proc", "/proc"]
    for name in "usr", "etc", "bin", "sbin", "lib", "lib64":
        command += ["--ro-bind", f"/{name}", f"/{name}"]
    command += ["--perms", "1777", "--tmpfs", "/tmp", "--perms", "777", "--dir", cache]
    for layer in (pathlib.Path(layer_root(name)).parent for name in ("guest", "lab", "stable")):
        command += ["--ro-bind", layer, f"{cache}/{layer.name}"]
    command += [*binds, "--chdir", "/", "--clearenv", "--setenv", "HOME", "/tmp/home"]
    command += ["--setenv", "PATH", f"{prefix}/bin:/usr/bin"]
    if os.geteuid() == 0:
        command += ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
    command += ["sh", "-ec", f"[ $(id -u) != 0 ]; weft run -- {prefix}/share/weft/demo"]
    check_demo(subprocess.run(command, capture_output=True, text=True, timeout=2 * TIMEOUT))


@pytest.mark.skipif(os.geteuid() != 0, reason="it changes its root")
def test_a_user_of_debian_13_installs_the_package_and_runs_the_demo_from_nothing(folder):
    plain_debian("host", folder / "host.tar")
    subprocess.run(["tar", "-xf", "host.tar"], cwd=folder, check=True)
    (folder / "etc/resolv.conf").write_text(pathlib.Path("/etc/resolv.conf").read_text())
    (folder / "etc/hosts").write_text(pathlib.Path("/etc/hosts").read_text())
    as_user = "setpriv --reuid=user --regid=user --clear-groups"
    as_user += " env HOME=/home/user WEFT_CACHE='/tmp/a cache'"
    script = f"""mount --bind . .; cd "$PWD"; mkdir -p dev
        mount --rbind /proc proc; mount --rbind /dev dev
        mkdir old; pivot_root . old; umount -l /old || true; useradd --create-home user
        {as_user} weft run --package hello -- sh -ec '/usr/share/weft/demo
            weft exec node1 -- hello'
        {as_user} rm -r '/tmp/a cache'"""
    command = ["unshare", "--mount", "sh", "-ec", script]
    result = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=6 * TIMEOUT
    )
    check_demo(result)
    assert 'made the layer "seed"' in result.stderr and "Hello, world!" in result.stdout


def test_the_demo_runs_when_installed_from_a_clone(folder):
    script = f"git clone -q 'file://{TOP}' clone; make -C clone install PREFIX=$PWD/weft"
    subprocess.run(["sh", "-ec", f"{script}; rm -rf clone"], cwd=folder, check=True)
    run_the_demo("/opt/weft", "--dir", "/opt", "--ro-bind", folder / "weft", "/opt/weft")


def test_plain_guests_load_the_driver_by_themselves_on_both_kernels(own_lab, folder):
    plain_debian("guest", folder / "guest.tar")
    script = "mke2fs -q -t ext4 -d guest.tar disk 4G; tar -xf guest.tar --no-same-owner ./boot"
    subprocess.run(in_root("sh", "-ec", script, folder=folder), check=True)
    releases = [path.name.partition("-")[2] for path in folder.glob("boot/vmlinuz-*")]
    assert len(releases) == 2

    with serving(own_lab) as guests, contextlib.ExitStack() as running:
        machines = []
        for number, (guest, release) in enumerate(zip(guests, releases), 1):
            qemu = "qemu-system-x86_64 -accel tcg -nodefaults -display none -serial stdio".split()
            qemu += ["-drive", "file=disk,format=raw,if=virtio,snapshot=on", *guest["qemu"]]
            qemu += ["-kernel", f"boot/vmlinuz-{release}", "-initrd", f"boot/initrd.img-{release}"]
            qemu += ["-append", f"root=/dev/vda rw console=ttyS0 quiet node={number}"]
            binds = ["--bind", own_lab.folder(), own_lab.folder()]
            command = in_root("timeout", 2 * TIMEOUT, *qemu, folder=folder, options=binds)
            machine = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
            machines.append(running.enter_context(machine))
        consoles = "".join(each.communicate()[0].decode(errors="replace") for each in machines)
        assert all(f"passed on {release}" in consoles for release in releases), consoles
        assert "invalid data" not in consoles, consoles
        assert own_lab.counters("switch1", 1)["transmit_bytes"] > 1000 * 4096
