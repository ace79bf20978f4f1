# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What the tests and the benchmark need beyond the package weft: the command, and processes."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from weft import Lab as PlainLab

TOP = Path(__file__).resolve().parents[2]
WEFT = TOP / "build/bin/weft"
BUILT_TESTS = shlex.quote(str(TOP / "build/tests"))
EXAMPLES = TOP / "examples/labs"
CLUSTER = TOP / "tests/lab/topologies/cluster.txt"
SHARED = TOP / "build/test-share"
SLOWNESS = int(os.environ.get("WEFT_TEST_SLOWNESS", "1"))  # stretches the time limits
TIMEOUT = 300 * SLOWNESS
PERFTEST_PORT = 18515


def eventually(condition: Callable[[], object], what: str) -> None:
    end = time.monotonic() + 120 * SLOWNESS
    while not condition():
        assert time.monotonic() < end, f"gave up waiting for {what}"
        time.sleep(0.1)


def processes_of(text: str) -> dict[int, str]:
    """The command lines that mention the text, and those of their descendants."""
    lines, parents = {}, {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_bytes().decode(errors="replace").replace("\0", " ")
            parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
            if line:
                lines[int(process.name)], parents[int(process.name)] = line, parent

    def belongs(pid: int) -> bool:
        return pid in lines and (text in lines[pid] or belongs(parents[pid]))

    return {pid: lines[pid] for pid in sorted(lines) if belongs(pid)}


def program_among(processes: dict[int, str], program: str) -> int:
    """The id of one of them, by the start of its program's name."""
    names = {}
    for pid in processes:
        with contextlib.suppress(OSError):  # it has ended
            names[pid] = Path(f"/proc/{pid}/comm").read_text()
    return next(pid for pid, name in names.items() if name.startswith(program))


def signal_all(processes: Collection[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)


@contextlib.contextmanager
def stopped(processes: Collection[int]) -> Iterator[None]:
    signal_all(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        signal_all(processes, signal.SIGCONT)


@functools.cache
def layer_root(name: str = "lab") -> str:
    folder = subprocess.check_output([TOP / "qemu/guest/image", "layer", name], text=True)
    return folder.strip() + "/root"


def in_root(
    *command: object, folder: Path, options: Sequence[str] = (), layer: str = "check"
) -> list[str]:
    """The command line that runs a program of that layer's, in a folder of ours."""
    enter = [TOP / "qemu/guest/enter", layer_root(layer), "--bind", folder, folder]
    return list(map(str, [*enter, "--chdir", folder, *options, "--", *command]))


class Lab(PlainLab):
    program = str(WEFT)
    timeout = TIMEOUT
    harmless: list[str] = []  # patterns of what kernels may say in the module that is running

    def __init__(self, name: str) -> None:
        """A name that ends in no number gets ours, so that two runs do not meet."""
        super().__init__(name if name[-1].isdigit() else f"{name}-{os.getpid()}")
        self.was_broken = False

    def command(self, *arguments: object) -> list[str]:
        return [str(WEFT), "--lab", self.name, *map(str, arguments)]

    def weft(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[Any]:
        options.setdefault("text", True)
        options.setdefault("input", "" if options["text"] else b"")
        return subprocess.run(
            self.command(*arguments), capture_output=True, timeout=TIMEOUT, **options
        )

    def must(self, *arguments: object) -> str:
        result = self.weft(*arguments)
        assert result.returncode == 0, f"{arguments}: {result.stdout}{result.stderr}"
        return str(result.stdout)

    def up(self, *options: object) -> Lab:
        """By "weft up", so that the lab outlasts a panic, as a user's does."""
        result = self.weft("up", "--accel", "tcg", *options)
        if result.returncode != 0:
            self.down()
        assert result.returncode == 0, result.stderr
        return self

    def up_without_guests(self, topology: object, *options: object) -> None:
        self.up(topology, "--vm", "none", *options)

    def sh(self, node: str, script: str) -> str:
        return self.run(node, script).stdout

    @contextlib.contextmanager
    def weft_exec(self, node: str, script: str) -> Iterator[subprocess.Popen[str]]:
        """For a test that signals the command itself."""
        command = self.command("exec", node, "--", "sh", "-ec", script)
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def pair(
        self, script: str, port: int = PERFTEST_PORT, nodes: tuple[str, str] = ("node1", "node2")
    ) -> tuple[str, str]:
        """Runs a server, then a client with the server's name appended. Returns what each said."""
        with self.start(nodes[0], script, port=port) as server:
            client = self.sh(nodes[1], f"{script} {nodes[0]}")
            server.wait().check()
        return server.output(), client

    def mad(self, script: str, node: str | None = None) -> str:
        return self.must("mad", *(["--from", node] if node else []), "--", "sh", "-ec", script)

    def json(self, *arguments: object) -> Any:
        """What a command prints with --json, whatever its status."""
        result = self.weft(*arguments, "--json")
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def route(self, source: str, destination: str) -> list[str]:
        """The ports that a packet leaves by, as ibtracert has them."""
        ports = self.ports()
        first, last = ports[f"{source}:1"], ports[f"{destination}:1"]
        hops = [first]
        trace = self.mad(f"ibtracert {first['lid']} {last['lid']}")
        for number in re.findall(r"^\[(\d+)\] ->", trace, re.MULTILINE)[1:]:
            hops.append(ports[f"{hops[-1]['peer']['node']}:{number}"])
        return [hop["name"] for hop in hops]

    def opensm_log(self) -> str:
        logs = self.json("logs")["logs"]
        return str(next(log["text"] for log in logs if log["source"] == "opensm"))

    @contextlib.contextmanager
    def capturing(self, port: str, file: Path) -> Iterator[None]:
        with self.capture(port, file) as counts:
            yield
        assert counts["dropped"] == 0

    @contextlib.contextmanager
    def crossing(self, hosts: int = 2) -> Iterator[dict[str, int]]:
        """Fills in how many bytes the switch sent to each of its first hosts meanwhile."""

        def read() -> dict[str, int]:
            return {
                f"node{host}": self.counters("switch1", host)["transmit_bytes"]
                for host in range(1, hosts + 1)
            }

        before = read()
        crossed: dict[str, int] = {}
        yield crossed
        crossed.update({node: count - before[node] for node, count in read().items()})

    def processes(self) -> dict[int, str]:
        return processes_of(self.name)

    def process(self, program: str) -> int:
        return program_among(self.processes(), program)

    def qemus(self) -> list[int]:
        return [pid for pid, line in self.processes().items() if line.startswith("qemu-")]


@contextlib.contextmanager
def serving_all(lab: Lab, *options: object, stderr: IO[str] | None = None) -> Iterator[Any]:
    """Gives what "weft serve" describes."""
    command = lab.command("serve", "--json", *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as serve:
        try:
            assert serve.stdout
            lines = itertools.takewhile(lambda line: line != "}\n", serve.stdout)
            yield json.loads("".join(lines) + "}")
        finally:
            serve.terminate()


@contextlib.contextmanager
def serving(lab: Lab, *options: object, stderr: IO[str] | None = None) -> Iterator[Any]:
    """Gives its guests."""
    with serving_all(lab, *options, stderr=stderr) as served:
        yield served["guests"]


def decode(capture: Path, *fields: str) -> list[list[str]]:
    """Those fields of each packet, by tshark."""
    options = [word for field in fields for word in ("-e", field)]
    tshark = ["tshark", "-r", capture, "-T", "fields", *options]
    command = in_root(*tshark, folder=capture.parent, layer="tshark")
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def check_demo(result: subprocess.CompletedProcess[str]) -> None:
    assert result.returncode == 0, result.stdout + result.stderr
    assert "State: Active" in result.stdout and re.search(r"\n 1048576 +10000 ", result.stdout)


def records_of(text: str) -> list[str]:
    """ibnetdiscover's output without what depends on where and when it was run."""
    return sorted(record.strip() for record in text.split("\n\n")[1:])


def perftest_rows(output: str) -> list[list[float]]:
    """The lines of figures in perftest's report; each starts with the message's size."""
    lines = (line.split() for line in output.splitlines() if re.match(r" ?\d+\s+\d+\s+\d", line))
    return [[float(word) for word in words] for words in lines]
