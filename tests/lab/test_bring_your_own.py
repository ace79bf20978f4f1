# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Users' own programs, packages, disks and servers."""

import random
import socket
import subprocess

import pytest

SMALL = ["star:1", "--memory", "512M"]

PROGRAM = """
#include <infiniband/verbs.h>
#include <stdio.h>
int main(void) { return puts(ibv_get_device_name(*ibv_get_device_list(NULL))) < 0; }
"""


@pytest.mark.long
def test_programs_a_disk_and_a_forwarded_port(own_lab, tmp_path):
    (tmp_path / "mine.c").write_text(PROGRAM)
    disk = ["--disk", f"node1={tmp_path}/a, b.img"]
    with own_lab.up(*SMALL, *disk, "--share", tmp_path) as lab:
        assert lab.sh("node1", f"cd '{tmp_path}'; cc mine.c -libverbs; ./a.out") == "weft0\n"
        (tmp_path / "script").write_text("#!/bin/sh\nibv_devices\n")
        (tmp_path / "script").chmod(0o755)
        assert "weft0" in lab.must("exec", "node1", "--", tmp_path / "script")
        check_forwarding(lab)
        # Still only in the guest's cache when the lab ends.
        lab.sh("node1", "mkfs.ext4 -q /dev/vdb; mount /dev/vdb /mnt; echo kept >/mnt/file")
    with own_lab.up(*SMALL, *disk, "--sm", "none") as lab:
        assert lab.sh("node1", "mount /dev/vdb /mnt; cat /mnt/file") == "kept\n"


def check_forwarding(lab):
    data = random.Random(1).randbytes(50_000)
    command = ["timeout", "200", *lab.command("forward", "node1", 7000, "--host-port", 0)]
    with lab.start("node1", "socat TCP-LISTEN:7000,fork,reuseaddr EXEC:cat"):
        lab.wait_for_port("node1", 7000)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward:
            try:
                host, port = forward.stdout.readline().split(":")
                assert host == "127.0.0.1"
                clients = [socket.create_connection((host, int(port)), 60) for _ in range(2)]
                for client in reversed(clients):
                    client.sendall(data)
                    assert client.makefile("rb").read(len(data)) == data
                    client.close()
                taken = lab.weft("forward", "node1", 7000, "--host-port", int(port))
                assert taken.returncode == 125 and "--host-port" in taken.stderr
            finally:
                forward.terminate()
    assert forward.returncode == 0


@pytest.mark.long
def test_packages_and_a_setup_script_are_added_once(own_lab, tmp_path):
    script = tmp_path / "setup"
    script.write_bytes(f"\ufeff#!/bin/sh\r\nhello >/etc/made # {own_lab.name}\r\n".encode())
    options = ["run", *SMALL, "--package", "hello", "--setup", script, "--"]
    command = ["weft", "exec", "node1", "--", "sh", "-c", "cat /etc/made; stat -c %U /home/user"]
    for building in True, False:
        result = own_lab.weft(*options, *command)
        assert result.stdout == "Hello, world!\nuser\n", result.stderr
        assert ("making a disk" in result.stderr) == building
    missing = own_lab.weft("up", "--package", "no-such-package")
    assert missing.returncode == 125 and "locate package no-such-package" in missing.stderr
