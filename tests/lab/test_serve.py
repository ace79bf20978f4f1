# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""VMs of the user's own, in QEMU and in libvirt, on the fabric of "weft serve"."""

import subprocess
from xml.etree import ElementTree

import pytest

from labs import TIMEOUT, TOP, eventually, in_root, serving

QEMU = "qemu-system-x86_64 -accel tcg -nodefaults -display none".split()
KERNEL_LINE = "console=ttyS0 quiet init_on_alloc=1 no_timer_check"


def make_system(folder, name, script):
    """Our kernel and disks, with an init that only runs the script. Returns their paths."""
    outfit = subprocess.check_output([TOP / "qemu/guest/outfit", "stable"], text=True)
    _, kernel, initramfs, *disks = outfit.splitlines()
    (etc := folder / name / "overlay/etc").mkdir(parents=True)
    (etc / "inittab").write_text("::sysinit:/bin/sh /etc/mine\n")
    (etc / "mine").write_text(
        f"modprobe -a weft ib_ipoib ib_uverbs\n{script}\nbusybox poweroff -f\n"
    )
    pack = in_root("sh", "-c", "find . | cpio --quiet -o -H newc", folder=folder / name)
    with open(initramfs, "rb") as ours:
        (folder / f"{name}.cpio").write_bytes(ours.read() + subprocess.check_output(pack))
    return kernel, folder / f"{name}.cpio", disks


def show(*paths):
    return [word for path in paths for word in ("--bind", path, path)]


def test_qemu_takes_the_arguments_and_refuses_to_save_the_vm(own_lab):
    with serving(own_lab, "star:3", "--vm", "node2", "--memory", "256M") as guests:
        assert [guest["name"] for guest in guests] == ["node2"]
        assert own_lab.port("node1")["state"] == "Active" != own_lab.port("node2")["state"]
        arguments = guests[0]["qemu"]
        domain = ElementTree.fromstring(guests[0]["libvirt"])
        assert [each.get("value") for each in domain.findall(".//{*}arg")] == arguments[6:]
        libvirts = '{"driver":"pcie-root-port","id":"pci.1","chassis":1,"addr":"0x1"}'
        qemu = [*QEMU, "-S", "-monitor", "stdio", "-device", libvirts, *arguments]
        typed = "info qtree\nmigrate file:/tmp/saved\nsavevm saved\nquit\n"
        command = in_root(*qemu, folder=own_lab.folder())
        said = subprocess.check_output(command, input=typed, text=True, timeout=TIMEOUT)
        assert "1af4:10f7" in said and said.count("a-weft-HCA-cannot-be-saved") == 2
    assert own_lab.processes() == {}


@pytest.mark.parametrize("backend", ["ram", pytest.param("memfd", marks=pytest.mark.long)])
def test_memory_that_is_not_shared_is_named_as_the_cause(own_lab, tmp_path, backend):
    kernel, initramfs, disks = make_system(tmp_path, "vm", "")
    log = tmp_path / "said"
    with log.open("w") as said, serving(
        own_lab, "star:1", "--memory", "512M", stderr=said
    ) as guests:
        private = [
            word.replace("memfd", backend).replace("share=on", "share=off")
            for word in guests[0]["qemu"]
        ]
        qemu = [
            *QEMU,
            "-serial",
            "stdio",
            "-kernel",
            kernel,
            "-initrd",
            initramfs,
            "-append",
            KERNEL_LINE,
        ]
        for number, disk in enumerate(disks):
            qemu += ["-drive", f"file={disk},format=raw,if=none,id=d{number},readonly=on"]
            qemu += ["-device", f"virtio-blk-pci,drive=d{number},serial=weft-layer"]
        binds = show(kernel, *disks, own_lab.folder())
        command = in_root(*qemu, *private, folder=tmp_path, options=binds)
        console = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, text=True, timeout=TIMEOUT
        )
        assert "is the VM's memory shared" in console
        eventually(
            lambda: "node1's HCA cannot read its VM's memory" in log.read_text(), "the warning"
        )


def complete_domain(guest, folder, script):
    """Adds what the manual says that the user does: something to boot."""
    name = guest["name"]
    kernel, initramfs, disks = make_system(folder, name, script)
    domain = ElementTree.fromstring(guest["libvirt"])
    for tag, text in ("kernel", kernel), ("initrd", initramfs), ("cmdline", KERNEL_LINE):
        ElementTree.SubElement(domain.find("os"), tag).text = str(text)
    devices = f"<serial type='file'><source path='{folder}/{name}.log'/></serial>"
    for letter, disk in zip("ab", disks):
        devices += f"""<disk type='file'><source file='{disk}'/>
            <target dev='vd{letter}' bus='virtio'/><serial>weft-layer</serial><readonly/></disk>"""
    domain.append(ElementTree.fromstring(f"<devices>{devices}</devices>"))
    (folder / f"{name}.xml").write_bytes(ElementTree.tostring(domain))
    return show(kernel, *disks)


@pytest.mark.long
def test_libvirt_domains_carry_traffic_and_cannot_be_saved(own_lab, tmp_path):
    guest_script = """until ibv_devinfo | grep -q PORT_ACTIVE; do sleep 0.2; done
        ip link set ib0 up; ip address add 10.78.0.{}/24 dev ib0
        until ibv_rc_pingpong -c -e {}; do sleep 1; done; sleep 600"""
    host_script = """virsh create node1.xml; virsh create node2.xml
        until [ $(cat node?.log | grep -c ' iters in ') = 2 ]; do sleep 1; done
        virsh save node1 saved 2>&1 || true; virsh domstate node1"""
    with serving(own_lab) as guests:
        binds = complete_domain(guests[0], tmp_path, guest_script.format(1, ""))
        complete_domain(guests[1], tmp_path, guest_script.format(2, "10.78.0.1"))
        user = [
            "--unshare-user",
            "--uid",
            "1000",
            "--gid",
            "1000",
            "--unshare-pid",
            "--proc",
            "/proc",
        ]
        user += ["--setenv", "LIBVIRT_DEFAULT_URI", "qemu:///session", "--dir", "/run"]
        user += ["--ro-bind", "/sys/devices/system", "/sys/devices/system"]
        options = [*user, *binds, *show(own_lab.folder())]
        command = in_root(
            "sh", "-ec", host_script, folder=tmp_path, options=options, layer="libvirt"
        )
        said = subprocess.check_output(command, text=True, timeout=TIMEOUT)
        assert "a-weft-HCA-cannot-be-saved" in said and said.split()[-1] == "running"
        assert "invalid data" not in (tmp_path / "node1.log").read_text()
        assert own_lab.counters("switch1", 1)["transmit_bytes"] > 1000 * 4096
