# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The weft command against a running lab of three guests."""

import json
import os
import pty
import random
import select
import signal
import subprocess
import termios

import pytest

from labs import TOP, eventually

SCRATCH = TOP / "build/shared, with 'odd' name"
SCRATCH.mkdir(parents=True, exist_ok=True)
LAB_OPTIONS = "star:5 --vm node1 --vm node3 --vm 0x0600010000040000 --sm node3".split()
LAB_OPTIONS += ["--memory", "512M", "--share", SCRATCH]


def test_arguments_pass_through_exactly(lab):
    words = ["", " a  b ", "'", '"', "$HOME", "*", "--", "--lab", "[1,2]", "\\\n\t", "é", "++"]
    output = lab.must("exec", "node1", "--", "printf", r"%s\0", *words)
    assert output.split("\0")[:-1] == words


def test_streams_pass_through_exactly(lab):
    data = random.Random(1).randbytes(3_000_000) + b"\n~.\n"
    script = "cat; printf 'e\\r\\n' >&2"
    result = lab.weft("exec", "node1", "--", "sh", "-c", script, input=data, text=False)
    assert (result.stdout == data, result.stderr, result.returncode) == (True, b"e\r\n", 0)


def test_a_reader_that_stalls_holds_up_only_its_own_command(lab):
    with lab.weft_exec("node1", "echo; exec yes") as stalled:
        stalled.stdout.readline()
        eventually(
            lambda: "pipe_write" in lab.sh("node1", "cat /proc/$(pgrep -x yes)/wchan"), "a stall"
        )
        assert lab.sh("node1", "head -c 3000000 /dev/zero") == "\0" * 3_000_000
        stalled.stdout.close()
        assert stalled.wait(60) == 128 + signal.SIGPIPE


def test_a_signal_ends_it_although_its_reader_has_stalled(lab):
    with lab.weft_exec("node1", "echo; head -c 100000 /dev/zero; touch /tmp/written") as run:
        run.stdout.readline()
        eventually(lambda: "written" in lab.sh("node1", "ls /tmp"), "the command to end")
        run.terminate()
        assert run.wait(60) in (0, 128 + signal.SIGTERM)


def test_output_that_cannot_be_written_is_a_failure(lab):
    with open("/dev/full", "w") as full:
        command = lab.command("exec", "node1", "--", "hostname")
        result = subprocess.run(command, input=b"", stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 125 and b"No space left" in result.stderr


def test_streams_that_others_share_stay_blocking(lab):
    reader, writer = os.pipe()
    command = lab.command("exec", "node1", "--", "sh", "-c", "echo; read line")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=writer) as run:
        assert os.read(reader, 1) == b"\n" and os.get_blocking(writer)
        run.communicate(b"\n")
    assert run.returncode == 0


def test_commands_work_again_after_the_agent_is_killed(lab):
    result = lab.weft("exec", "node4", "--", "sh", "-c", "pkill -x agent; sleep 600")
    assert result.returncode == 125 and "connection to node4 was lost" in result.stderr
    assert lab.sh("node4", "hostname") == "node4\n"


def test_a_terminal_has_the_size_of_the_users(lab):
    ours, theirs = pty.openpty()
    screen = b""

    def shows(size):
        nonlocal screen
        os.write(ours, b"stty size\n")
        while select.select([ours], [], [], 0.5)[0]:
            screen += os.read(ours, 4096)
        return size in screen

    termios.tcsetwinsize(theirs, (31, 97))
    with subprocess.Popen(lab.command("shell", "node1"), stdin=theirs, stdout=theirs) as run:
        eventually(lambda: shows(b"31 97"), "the first size")
        termios.tcsetwinsize(theirs, (44, 120))
        run.send_signal(signal.SIGWINCH)
        eventually(lambda: shows(b"44 120"), "the new size")
        os.write(ours, b"exit 3\n")
    assert run.returncode == 3 and termios.tcgetattr(theirs)[3] & termios.ECHO


@pytest.mark.parametrize(
    "script, status", [("exit 7", 7), ("exit 255", 255), ("kill -SEGV $$", 139)]
)
def test_the_exit_status_passes_through(lab, script, status):
    result = lab.weft("exec", "node1", "--", "sh", "-c", script)
    assert (result.returncode, result.stderr) == (status, "")


def test_a_missing_command_or_user_is_named(lab):
    result = lab.weft("exec", "node1", "--", "nonesuch")
    assert result.returncode == 127 and "nonesuch" in result.stderr
    result = lab.weft("exec", "node1", "--user", "nobody-here", "--", "true")
    assert result.returncode == 125 and 'no user "nobody-here"' in result.stderr


def test_environment_and_user(lab):
    options = ["--env", "A=x y=$z", "--env", "B=", "--user", "user"]
    output = lab.must("exec", "node1", *options, "--", "sh", "-c", 'echo "$A|$B|$(id -un)|$HOME"')
    assert output == "x y=$z||user|/home/user\n"


def test_several_run_at_once(lab):
    # Each waits for all the others.
    script = "touch /tmp/met.$0; until [ $(ls /tmp/met.* | wc -l) = 12 ]; do sleep 1; done"
    runs = [
        subprocess.Popen(
            lab.command("exec", "node1", "--", "sh", "-c", script, number), stdin=subprocess.DEVNULL
        )
        for number in range(12)
    ]
    assert [run.wait(120) for run in runs] == [0] * 12


def test_an_interrupt_reaches_the_command(lab):
    with lab.weft_exec("node1", "trap 'exit 9' INT; echo ready; while :; do sleep 1; done") as run:
        assert run.stdout.readline() == "ready\n"
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 9


@pytest.mark.parametrize(
    "script, number",
    [
        ("exec timeout 2000 sh -c 'echo; exec sleep 1002'", signal.SIGTERM),
        ("setsid sh -c 'echo; exec sleep 1002' & wait", signal.SIGTERM),
        ("(trap '' TERM; echo; exec sleep 1002) & wait", signal.SIGTERM),
        ("echo; sleep 1002", signal.SIGKILL),
    ],
    ids=["another group", "another session", "a child that ignores it", "killed"],
)
def test_a_signal_leaves_nothing_running(lab, script, number):
    with lab.weft_exec("node1", script) as run:
        run.stdout.readline()
        run.send_signal(number)
        assert run.wait(60) != 0
    eventually(lambda: lab.sh("node1", "pgrep -x sleep || true") == "", "the command to end")


def test_native_programs_may_register_what_linux_lets_them(lab):
    program = TOP / "build/tests/lab/programs/registrations"
    linux = lab.must("exec", "node1", "--", program)
    assert lab.must("mad", "--from", "node2", "--", program) == linux
    assert "refused" in linux and "accepted" in linux


def test_a_shared_folder(lab):
    made = SCRATCH / "made"
    for user in "root", "user":
        made.unlink(missing_ok=True)
        options = ["--user", user, "--", "sh", "-c", "pwd >made"]
        assert lab.weft("exec", "node3", *options, cwd=SCRATCH).returncode == 0
        assert (made.read_text(), made.stat().st_uid) == (f"{SCRATCH}\n", os.getuid())
    refused = lab.weft("exec", "node3", "--", "touch", TOP / "made")
    assert "Read-only" in refused.stderr


def test_guests_reach_each_other_and_nothing_else(lab):
    assert lab.sh("node1", "ssh node4 hostname; ssh node3-ib hostname") == "node4\nnode3\n"
    with open(f"/proc/{lab.process('qemu-system')}/net/dev") as interfaces:
        assert [line.split(":")[0].strip() for line in interfaces if ":" in line] == ["lo"]


def test_a_node_is_named_in_any_of_three_ways(lab):
    for name in "node3", "node3 HCA-1", "0x0600010000030000":
        assert lab.must("exec", name, "--", "hostname") == "node3\n"
    result = lab.weft("exec", "node2", "--", "true")
    assert result.returncode == 2 and "node2 has no VM" in result.stderr


def test_status_list_and_logs(lab):
    status = lab.status()
    assert [guest["name"] for guest in status["guests"] if guest["subnet_manager"]] == ["node3"]
    # Hosts with no VM are part of the subnet too.
    ports = [port for node in status["nodes"] for port in node["ports"]]
    assert [port["state"] for port in ports] == ["Active"] * 10
    assert {"name": lab.name, "state": "running", "topology": "star:5"}.items() <= next(
        each for each in json.loads(lab.must("list", "--json"))["labs"] if each["name"] == lab.name
    ).items()
    assert "==> node4 console <==" in lab.must("logs", "node4 HCA-1")
    again = lab.weft("up")
    assert again.returncode == 125 and "already running" in again.stderr


@pytest.mark.parametrize("command, leave", [("shell", b"exit\n"), ("console", b"\x1d")])
def test_a_terminal(lab, command, leave):
    ours, theirs = pty.openpty()
    run = subprocess.Popen(lab.command(command, "node1"), stdin=theirs, stdout=theirs)
    screen = b""

    def answered():
        nonlocal screen
        os.write(ours, b"echo $((6 * 7))-$(hostname)\n")
        while select.select([ours], [], [], 1)[0]:
            screen += os.read(ours, 4096)
        return b"42-node1" in screen

    eventually(answered, "the shell's answer")
    os.write(ours, leave)
    assert run.wait(60) == 0


def test_closing_a_terminal_ends_its_shell_and_spares_what_nohup_started(lab):
    def sleepers():
        return lab.sh("node1", "pgrep -ax sleep || true").split()[2::3]

    ours, theirs = pty.openpty()
    with subprocess.Popen(lab.command("shell", "node1"), stdin=theirs, stdout=theirs) as run:
        os.write(ours, b"nohup sleep 1003 >/dev/null 2>&1 &\nsleep 1004\n")
        eventually(lambda: sleepers() == ["1003", "1004"], "both")
        run.terminate()
    eventually(lambda: sleepers() == ["1003"], "the shell to end")
    lab.sh("node1", "pkill -x sleep")


@pytest.mark.long
def test_a_guest_comes_back_from_a_reboot(lab):
    lab.weft("exec", "node4", "--", "sh", "-c", "touch /tmp/old; reboot; sleep 60")
    lab.must("wait")
    assert "State: Active" in lab.sh("node4", "test ! -e /tmp/old; dmesg -C; ibstat")
