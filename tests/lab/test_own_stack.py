# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A developer's own kernel and rdma-core, both built on the host from Debian's source."""

import os
import shutil
import subprocess

import pytest

from labs import EXAMPLES, TIMEOUT, TOP, WEFT, in_root, layer_root
from workloads import last_words, run_selftest, transfer, transfer_on_both_ports

pytestmark = pytest.mark.long

IPOIB = "drivers/infiniband/ulp/ipoib/ipoib_main.c"
MAKE = f"make -s -j{os.cpu_count()} O=../out"
GIT = "git -c user.name=test -c user.email=test@weft.example"
OPTIONS = """DEBUG_KERNEL DEBUG_INFO_DWARF5 GDB_SCRIPTS DEBUG_FS PRINTK_CALLER
INFINIBAND_ON_DEMAND_PAGING""".split()


def shell(script, folder, **options):
    command = ["sh", "-ec", script]
    return subprocess.check_output(command, cwd=folder, text=True, timeout=3600, **options)


@pytest.fixture(scope="module")
def linux():
    """The source, and beside it the folder of O=. Both are kept, since they take ten minutes."""
    source, out = TOP / "build/own-kernel/linux", TOP / "build/own-kernel/out"
    if not (source.parent / "unpacked").exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = f"{layer_root('check')}/usr/src/linux-source.tar.xz"
        shell(f"xz -d -T0 <'{archive}' | tar -x --strip-components=1", source)
        series = "".join(path.read_text() for path in TOP.glob("build/upstream/linux/*"))
        assert series, 'run "make upstream" first'
        changed = {line[6:] for line in series.splitlines() if line.startswith("--- a/")}
        touched = [name for name in changed if (source / name).exists()]
        shell(f"rm -rf .git; git init -q; git add -f {IPOIB} {' '.join(touched)}", source)
        shell(f"{GIT} commit -qm start; git tag start; touch ../unpacked", source)
    config = (TOP / "qemu/guest/kernel.config").read_text()
    (source.parent / "wanted").write_text(config + "".join(f"CONFIG_{o}=y\n" for o in OPTIONS))
    shell("rm -rf .git/rebase-apply .git/BISECT_*; git reset -q --hard start", source)
    shell(f"{MAKE} allnoconfig KCONFIG_ALLCONFIG=../wanted; {MAKE} all scripts_gdb", source)
    return source, out


def test_gdb_stops_in_ipoib(own_lab, linux):
    source, out = linux
    with own_lab.up("--kernel", f"node2={out}", "--gdb", "node2", "--share", f"{TOP}:ro") as lab:
        release = (out / "include/config/kernel.release").read_text()
        assert lab.sh("node2", "uname -r") == release
        transfer(lab, "small", ("node1", ""), ("node2", ""))
        run_selftest(lab, "node2", "queues_test")
        commands = [
            "source vmlinux-gdb.py",
            f"target remote {lab.folder()}/node2.gdb.sock",
            "lx-symbols",
            "break ipoib_start_xmit",
            "continue",
            "print dev->name",
        ]
        gdb = ["gdb", "-batch", "vmlinux", *(word for each in commands for word in ("-ex", each))]
        binds = ["--bind", lab.folder(), lab.folder(), "--ro-bind", source, source]
        with lab.start("node1", "ping node2-ib"):
            command = in_root(*gdb, folder=out, options=binds)
            said = subprocess.check_output(command, text=True, timeout=TIMEOUT)
        assert "Breakpoint 1, ipoib_start_xmit" in said and '"ib0' in said
        lab.sh("node1", "until ping -c 1 -W 1 node2-ib; do sleep 0.2; done")


def test_bisect_finds_a_planted_bug(own_lab, linux):
    source, out = linux
    for number in range(1, 8):
        text = (source / IPOIB).read_text() + f"/* change {number} */\n"
        if number == 3:
            start = text.index("\n\n", text.index(" ipoib_start_xmit("))
            text = text[:start] + "\n\tWARN_ON(skb->len > 1000);" + text[start:]
        (source / IPOIB).write_text(text)
        shell(f"{GIT} commit -qam 'change {number}'", source)
    ping = "until ping -c 1 -W 1 -s 1400 node2-ib; do sleep 0.2; done"
    run = f"weft run --kernel {out} --fail-on-warning --timeout 5m -- weft exec node1 -- sh -c"
    (source.parent / "step").write_text(f"{MAKE} || exit 125\n{run} '{ping}'\n")
    path = f"{WEFT.parent}:{os.environ['PATH']}"
    environment = {**os.environ, "WEFT_LAB": own_lab.name, "PATH": path}
    try:
        shell("git bisect start HEAD start; git bisect run sh ../step", source, env=environment)
        assert shell("git log -1 --format=%s refs/bisect/bad", source) == "change 3\n"
    finally:
        shell("git bisect reset; git reset --hard start", source)


def test_the_series_boots(own_lab, linux):
    source, out = linux
    shell(f"git reset -q --hard start; {GIT} am '{TOP}'/build/upstream/linux/*", source)
    shell("scripts/config --file ../out/.config -m INFINIBAND_WEFT -e ETHERNET -m WEFT_EN", source)
    shell(f"{MAKE} olddefconfig; {MAKE}", source)
    with own_lab.up(EXAMPLES / "both-links.toml", "--kernel", out, "--share", f"{TOP}:ro") as lab:
        assert "hw/weft/weft.ko" in lab.sh("node1", "modinfo -n weft")
        transfer_on_both_ports(lab)


@pytest.mark.parametrize("suite", ["bookworm", "sid"])
def test_an_rdma_core_of_ones_own(own_lab, tmp_path, suite):
    source, tree = TOP / f"build/rdma-core-{suite}", tmp_path / "rdma-core"
    subprocess.run(["tools/upstream/fetch-source", suite, "rdma-core", source], cwd=TOP, check=True)
    shutil.copytree(source, tree, symlinks=True)
    strings = tree / "libibverbs/enum_strs.c"
    strings.write_text(strings.read_text().replace('"success"', '"my success"'))
    build = "cmake -B build -G Ninja -DIN_PLACE=1 -DNO_MAN_PAGES=1 -DNO_PYVERBS=1"
    build += "; ninja -C build ibv_devinfo ibv_rc_pingpong"
    subprocess.run(in_root("sh", "-ec", build, folder=tree), check=True, capture_output=True)
    shutil.copy(TOP / "examples/tutorial/write.c", tmp_path)
    with own_lab.up("--rdma-core", tree, "--share", tmp_path) as lab:
        assert str(tree) in lab.sh("node1", "readlink -f $(command -v ibv_devinfo)")
        assert "10 iters" in lab.pair("ibv_rc_pingpong -c -e -N -n 10 -s 100000")[1]
        lab.sh("node1", f"cd {tmp_path}; cc -o write write.c -libverbs")
        with lab.start("node1", f"cd {tmp_path}; ./write") as target:
            assert "my success" in lab.sh("node2", f"cd {tmp_path}; ./write hello")
            assert "says: hello" in last_words(target)
