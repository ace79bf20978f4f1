# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A shared folder is one file system to the host and to every guest."""

import os
import shutil

import pytest

from labs import SHARED, eventually
from workloads import last_words

NODES = ["node1", "node2"]


@pytest.fixture
def here(request):
    folder = SHARED / request.node.originalname
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def inside(folder, script):
    return f"cd '{folder}'; {script}"


@pytest.mark.parametrize("node", NODES)
def test_what_a_guest_writes_is_there_before_it_closes_the_file(lab, here, node):
    with lab.start(node, inside(here, "exec 3>log; echo hello >&3; echo; sleep 1000")) as run:
        run.read_line()
        assert (here / "log").read_text() == "hello\n"


@pytest.mark.parametrize("node", NODES)
def test_an_open_file_reads_as_the_host_has_changed_it(lab, here, node):
    (here / "text").write_text("one\n")
    script = "exec 3<text; cat <&3; until [ -e go ]; do sleep 0.1; done; cat <&3; cat text"
    with lab.start(node, inside(here, script)) as run:
        assert run.read_line() == "one\n"
        with open(here / "text", "r+") as file:
            file.write("ONE\ntwo\n")
        (here / "go").touch()
        assert last_words(run) == "one\ntwo\nONE\ntwo\n"


def test_appends_of_two_guests_and_the_host_are_all_kept(lab, here):
    script = """exec >>log; touch $(hostname); until [ -e go ]; do sleep 0.1; done
        for line in $(seq 300); do echo $(hostname) $line; done"""
    with lab.start("node1", inside(here, script)) as one:
        with lab.start("node2", inside(here, script)) as two:
            eventually(lambda: all((here / node).exists() for node in NODES), "both")
            (here / "go").touch()
            eventually(lambda: (here / "log").stat().st_size > 0, "a line")
            with open(here / "log", "a") as file:
                file.write("host\n")
            assert (one.wait().status, two.wait().status) == (0, 0)
    expected = ["host"] + [f"{node} {line}" for node in NODES for line in range(1, 301)]
    assert sorted((here / "log").read_text().splitlines()) == sorted(expected)


def test_extended_attributes_are_the_hosts(lab, here):
    lab.sh("node1", f"python3 -Sc \"import os; os.setxattr('{here}', 'user.colour', b'red')\"")
    assert os.getxattr(here, "user.colour") == b"red"


def test_a_program_that_is_rebuilt_in_one_guest_is_the_new_one_in_the_other(lab, here):
    (here / "main.c").write_text("int main(void) { return STATUS; }\n")
    for status in 3, 4:
        lab.sh("node1", inside(here, f"cc -DSTATUS={status} -o main main.c"))
        runs = [lab.weft("exec", node, "--", here / "main") for node in NODES]
        assert [run.returncode for run in runs] == [status] * 2


@pytest.mark.parametrize("node", NODES)
def test_a_file_can_be_mapped(lab, here, node):
    (here / "data").write_bytes(b"host" + bytes(8188))
    (here / "change.py").write_text(
        "import mmap\n"
        "with open('data', 'r+b') as file, mmap.mmap(file.fileno(), 0) as view:\n"
        "    view[5000:5004] = view[:4].upper()\n"
    )
    lab.sh(node, inside(here, "python3 -S change.py"))
    assert (here / "data").read_bytes() == b"host" + bytes(4996) + b"HOST" + bytes(3188)


@pytest.mark.parametrize("node, user", [("node1", "root"), ("node2", "user")])
def test_a_core_dump_is_whole(lab, here, node, user):
    crash = ["exec", node, "--user", user, "--", "sh", "-c"]
    assert lab.weft(*crash, "kill -ABRT $$", cwd=here).returncode == 134
    assert list(here.iterdir()) == []
    assert lab.weft(*crash, "ulimit -c unlimited; kill -ABRT $$", cwd=here).returncode == 134
    core = (here / "core").read_bytes()
    assert core.startswith(b"\x7fELF") and b"ulimit -c unlimited" in core[4096:]
    assert (here / "core").stat().st_uid == os.getuid()
