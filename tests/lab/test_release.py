# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The first release's driver and provider, from git, on today's device and driver."""

import subprocess
from pathlib import Path

import pytest

from kernels import failure_messages
from labs import EXAMPLES, TOP, in_root, layer_root
from workloads import check_recovery, transfer_on_both_ports

pytestmark = pytest.mark.long
LAB_OPTIONS = [str(EXAMPLES / "both-links.toml"), "--sm", "native"]
RELEASE = "e7ef51a"
OLD = TOP / "build" / RELEASE


@pytest.fixture(scope="module")
def built():
    OLD.mkdir(exist_ok=True)
    archive = ["git", "archive", RELEASE, "driver", "provider", "include", "qemu/guest/Makefile"]
    subprocess.run(["tar", "-xC", OLD], input=subprocess.check_output(archive, cwd=TOP), check=True)
    kernel = Path(layer_root("stable")).parent
    (modules,) = (kernel / "usr/lib/modules").iterdir()
    make = ["make", "-sj2", "-f", "qemu/guest/Makefile", f"kernel_folder={modules}"]
    make += ["provider", OLD / "build/guest/driver-stable/weft.ko"]
    options = ["--ro-bind", kernel, kernel]
    subprocess.run(in_root(*make, folder=OLD, options=options, layer="guest"), check=True)
    return OLD / "build/guest"


def test_its_provider_runs_on_the_new_driver_and_then_on_its_own(built, lab):
    lab.sh("node2", f"cp {built}/debian/libweft-rdmav*.so /usr/lib/*/libibverbs/")
    transfer_on_both_ports(lab)

    lab.sh("node2", f"rmmod weft_en weft; insmod {built}/driver-stable/weft.ko")
    check_recovery(lab)
    lab.sh("node2", "test ! -e /sys/class/infiniband/weft0/hca_type")  # which only the new one has
    transfer_on_both_ports(lab)
    failure_messages(lab)
