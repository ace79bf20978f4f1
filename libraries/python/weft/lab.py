# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A lab, and what a test does to it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from weft.api import Error, LabFailed, Pending, Timeout, UsageError, error_for, folder_of
from weft.process import Command, CommandFailed, Process, Result

AnyLab = TypeVar("AnyLab", bound="Lab")
EVENT_KINDS = ("link", "trap", "sweep", "fault", "guest")


@dataclass(frozen=True)
class Event:
    id: int
    time: float
    kind: str
    place: str | None
    text: str


def _check_kind(kind: str) -> None:
    if kind not in EVENT_KINDS:
        raise UsageError(f"an event's kind is one of {', '.join(EVENT_KINDS)}; not {kind!r}")


class Fault:
    """Lab.fault() adds one. Leaving its "with" block clears it."""

    def __init__(self, lab: Lab, words: str) -> None:
        self.id: int = lab.call("POST", "faults", fault=words)["faults"][0]["id"]
        self._lab = lab
        self._last: Any = None  # the fault's final status, once it is cleared

    def __enter__(self) -> Fault:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(LabFailed):  # the block or the next call reports that
            self.clear()

    def clear(self) -> None:
        self._last = self._last or self._lab.call("DELETE", "faults", id=self.id)["faults"][0]

    @property
    def state(self) -> str:
        """One of waiting, active and over."""
        return str(self._status()["state"])

    @property
    def hits(self) -> int:
        return int(self._status()["hits"])

    def _status(self) -> Any:
        return self._last or self._lab.call("GET", "faults", id=self.id)["faults"][0]


class Lab:
    """The lab of that name, which need not be running yet."""

    program = "weft"  # the command that starts and ends labs
    timeout = 300.0  # in seconds, for every wait that is given none

    def __init__(self, name: str | None = None) -> None:
        self.name = name or os.environ.get("WEFT_LAB") or "default"
        self.processes_started: list[Process] = []  # the last 100, and all that may be running
        self._tether: subprocess.Popen[bytes] | None = None
        self._last_old_event = 0

    def __enter__(self: AnyLab) -> AnyLab:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def up(self: AnyLab, *options: object) -> AnyLab:
        """Starts the lab, with the arguments of "weft up". The lab ends when this program does."""
        if not shutil.which(self.program):
            raise LabFailed(f'"{self.program}" is not on the PATH; install weft itself too')
        command = [self.program, "run", "--lab", self.name, *map(str, options)]
        command += ["--", "sh", "-c", "echo; read -r _ || true"]
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            # A new session keeps Ctrl-C from ending the lab before we have examined it.
            pipe = subprocess.PIPE
            run = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
            )
            try:
                assert run.stdout
                if not run.stdout.readline():
                    log.seek(0)
                    raise error_for(run.wait(), log.read().strip())
            except BaseException:
                run.terminate()
                run.communicate()
                raise
        self._tether = run
        return self

    def down(self) -> None:
        """Ends the lab, if it is running, and removes its logs."""
        self._kill_processes()
        self._last_old_event = 0  # the next lab numbers its events afresh
        subprocess.run([self.program, "down", "--lab", self.name], check=True)
        if self._tether:
            self._tether.communicate()
            self._tether = None

    def reset(self) -> None:
        """Resets the lab as "weft reset" does, and forgets the events so far."""
        self._kill_processes()
        self.call("POST", "reset")
        self._last_old_event = max([self._last_old_event, *(each.id for each in self.events())])

    def call(self, method: str, path: str, /, **parameters: object) -> Any:
        """Calls any API operation that replies in JSON. The path is relative to /api/v1/."""
        return json.loads(self.call_for_text(method, path, **parameters))

    def call_for_text(self, method: str, path: str, /, **parameters: object) -> str:
        with Pending(self.name, method, path, parameters) as pending:
            return pending.wait(self.timeout)

    def folder(self) -> Path:
        return folder_of(self.name)

    # Programs in guests.

    def start(
        self,
        node: str,
        command: Command,
        *,
        port: int | None = None,
        input: str | bytes = b"",
        env: Mapping[str, object] | None = None,
        user: str | None = None,
    ) -> Process:
        """Starts a command. With a port, it returns once the command listens there."""
        process = Process(
            self.name, node, command, input=input, env=env or {}, user=user, timeout=self.timeout
        )
        old, recent = self.processes_started[:-100], self.processes_started[-100:]
        self.processes_started = [*(each for each in old if not each.has_ended), *recent, process]
        if port is not None:
            with Pending(self.name, "POST", "wait", {"port": f"{node}:{port}"}) as wait:

                def has_failed() -> bool:  # a daemon's first process ends with 0
                    return not process.is_running() and process.wait().status != 0

                wait.wait_until(has_failed, self.timeout, f"a listener on {node}:{port}")
                if wait.reply is None:
                    raise CommandFailed(process.wait(), f"ended before it listened on {port}")
        return process

    def run(
        self,
        node: str,
        command: Command,
        *,
        check: bool = True,
        timeout: float | None = None,
        input: str | bytes = b"",
        env: Mapping[str, object] | None = None,
        user: str | None = None,
    ) -> Result:
        """Runs a command to its end. With check, any status but 0 raises CommandFailed."""
        result = self.start(node, command, input=input, env=env, user=user).wait(timeout)
        return result.check() if check else result

    def run_all(
        self,
        command: Command,
        nodes: Sequence[str] | None = None,
        *,
        check: bool = True,
        timeout: float | None = None,
        env: Mapping[str, object] | None = None,
        user: str | None = None,
    ) -> list[Result]:
        """Runs a command in several guests at once, by default in all, as "weft exec --all"."""
        nodes = self.guests() if nodes is None else nodes
        nodes = nodes.split(",") if isinstance(nodes, str) else nodes
        job = {"WEFT_SIZE": len(nodes), "WEFT_HOSTS": ",".join(nodes), **(env or {})}
        end = time.monotonic() + (timeout or self.timeout)
        with contextlib.ExitStack() as stack:
            processes = [
                stack.enter_context(
                    self.start(node, command, env={"WEFT_RANK": rank, **job}, user=user)
                )
                for rank, node in enumerate(nodes)
            ]
            results = [each.wait(max(end - time.monotonic(), 0.001)) for each in processes]
        return [each.check() if check else each for each in results]

    def wait_for_port(self, node: str, port: int, timeout: float | None = None) -> None:
        """Waits until a program listens on the port, by TCP, UDP or the RDMA CM."""
        with Pending(self.name, "POST", "wait", {"port": f"{node}:{port}"}) as wait:
            wait.wait(timeout or self.timeout, f"a listener on {node}:{port}")

    def copy(self, source: str | Path, target: str | Path) -> None:
        """Copies files. A str of the form NODE:PATH is in a guest, and all else on the host."""
        ends = [
            each if isinstance(each, str) and re.match("[^/]+:", each) else Path(each).absolute()
            for each in (source, target)
        ]
        self.call("POST", "copy", **{"from": ends[0], "to": ends[1]})

    def _kill_processes(self) -> None:
        while self.processes_started:
            self.processes_started.pop().kill()

    # The fabric.

    def fault(self, words: str) -> Fault:
        """Adds a fault, given in the syntax of "weft fault add"."""
        return Fault(self, words)

    def wait(self, timeout: float | None = None) -> None:
        """Waits until OpenSM has routed round any change."""
        with Pending(self.name, "POST", "wait", {}) as wait:
            wait.wait(timeout or self.timeout)

    def guests(self) -> list[str]:
        """The names of the running guests."""
        guests = self.call("GET", "lab")["guests"]
        return [each["name"] for each in guests if each["state"] == "running"]

    def status(self) -> dict[str, Any]:
        """What "weft status --json" prints."""
        status = {**self.call("GET", "lab"), "nodes": []}
        page: Any = {"next": 0}
        try:
            while page["next"] is not None:
                page = self.call("GET", "nodes", first=page["next"])
                status["nodes"] += page["nodes"]
        except LabFailed:
            status.update(self.call("GET", "lab"))
            if status["failure"] is None:
                raise
        return status

    def ports(self) -> dict[str, Any]:
        """The status of every cabled port, by its name."""
        return {port["name"]: port for node in self.status()["nodes"] for port in node["ports"]}

    def port(self, node: str, number: int = 1) -> dict[str, Any]:
        """The status of a cabled port; for a host with several HCAs, of the first that has it."""
        for each in self.call("GET", "nodes", name=node)["nodes"]:
            for port in each["ports"]:
                if port["port"] == number:
                    return dict(port)
        raise UsageError(f"{node}:{number} has no cable")

    def counters(self, node: str, number: int = 1) -> dict[str, int]:
        """A port's counters, with its hw_counters if it has any."""
        port = self.port(node, number)
        return {**port["counters"], **(port["hw_counters"] or {})}

    def events(self, kind: str | None = None) -> list[Event]:
        """The events since the last reset. The lab keeps only the last 4,096."""
        _check_kind(kind or "link")
        events = self.call("GET", "timeline", after=self._last_old_event)["events"]
        return [Event(**each) for each in events if kind in (None, each["kind"])]

    def wait_for_event(self, kind: str, text: str = "", timeout: float | None = None) -> Event:
        """Waits for the first event since the last reset that has this kind and contains text."""
        end = time.monotonic() + (timeout or self.timeout)
        after = self._last_old_event
        _check_kind(kind)
        while time.monotonic() < end:
            for each in self.call("GET", "timeline", after=after, wait="200ms")["events"]:
                if each["kind"] == kind and text in each["text"]:
                    return Event(**each)
                after = each["id"]
        raise Timeout(f"no {kind} event has said {text!r}")

    @contextlib.contextmanager
    def capture(
        self, port: str, file: Path, *, count: int | None = None, snap_length: int | None = None
    ) -> Iterator[dict[str, int]]:
        """Writes a port's packets as pcap. After the block, the dict has captured and dropped."""
        ours, theirs = socket.socketpair()
        request = {"port": port, "count": count, "snap_length": snap_length}
        with ours:
            with theirs, Pending(self.name, "POST", "captures", request, [theirs.fileno()]) as new:
                counts: dict[str, int] = json.loads(new.wait(self.timeout))
            with file.open("wb") as output, ours.makefile("rb") as stream:
                writer = threading.Thread(target=shutil.copyfileobj, args=(stream, output))
                writer.start()
                try:
                    yield counts
                finally:
                    try:
                        counts.update(self.call("DELETE", "captures", id=counts["id"]))
                    except Error:  # the lab has failed, and the packets so far are still of use
                        ours.shutdown(socket.SHUT_RD)
                    writer.join()
