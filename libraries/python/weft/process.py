# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A command that runs in a guest."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Union

from weft.api import Error, Pending, Timeout

# A script for "sh -ec", or a program and its arguments.
Command = Union[str, "os.PathLike[str]", Sequence[object]]


@dataclass(frozen=True)
class Result:
    node: str
    command: list[str]
    status: int
    stdout_bytes: bytes
    stderr_bytes: bytes

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    def check(self) -> Result:
        if self.status != 0:
            raise CommandFailed(self, f"ended with status {self.status}")
        return self


class CommandFailed(Error):
    def __init__(self, result: Result, how: str) -> None:
        said = (result.stdout + result.stderr)[-4000:]
        super().__init__(f"{result.node}: {shlex.join(result.command)} {how}\n{said}".rstrip())
        self.result = result


def _words_of(command: Command) -> list[str]:
    if isinstance(command, str):
        return ["sh", "-ec", command]
    return [os.fspath(command)] if isinstance(command, os.PathLike) else list(map(str, command))


def _read(file: IO[bytes], start: int = 0) -> bytes:
    """Reads without moving the file's offset, which the writer shares."""
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size - start, start)


class Process:
    """Lab.start() makes one. Leaving its "with" block kills it, and all that it has started."""

    def __init__(
        self,
        lab: str,
        node: str,
        command: Command,
        *,
        input: str | bytes,
        env: Mapping[str, object],
        user: str | None,
        timeout: float,
    ) -> None:
        self.node = node
        self.command = _words_of(command)
        self._lab = lab
        self._timeout = timeout
        self._result: Result | None = None
        self._lines_end = 0
        self._stdout, self._stderr = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")
        settings = [f"{name}={value}" for name, value in env.items()]
        request = {"node": node, "command": self.command, "env": settings or None, "user": user}
        with contextlib.ExitStack() as on_error, tempfile.TemporaryFile() as stdin:
            on_error.enter_context(self._stdout)
            on_error.enter_context(self._stderr)
            stdin.write(input.encode() if isinstance(input, str) else input)
            stdin.seek(0)
            streams = [file.fileno() for file in (stdin, self._stdout, self._stderr)]
            own = {"folder": os.getcwd(), "inherited": list(map("=".join, os.environ.items()))}
            pending = Pending(lab, "POST", "exec", {**request, **own}, streams)
            self._pending = on_error.enter_context(pending)
            pending.wait_until(lambda: pending.started, timeout, f"{node} to answer")
            self._resources = on_error.pop_all()

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def has_ended(self) -> bool:
        """Whether wait() or kill() has returned. Unlike is_running(), it does not ask the lab."""
        return self._result is not None

    def is_running(self) -> bool:
        return self._result is None and not self._pending.poll()

    def output(self) -> str:
        """Its standard output so far, and then its standard error."""
        result = self._result or self._result_so_far(0)
        return result.stdout + result.stderr

    def read_line(self, timeout: float | None = None) -> str:
        """The next line of its standard output, or "" after the last."""

        def unread() -> bytes:
            start = self._lines_end
            return self._result.stdout_bytes[start:] if self._result else _read(self._stdout, start)

        if self._result is None:
            what = f"a line from {shlex.join(self.command)}"
            self._pending.wait_until(lambda: b"\n" in unread(), timeout or self._timeout, what)
        line = b"".join(unread().partition(b"\n")[:2])
        self._lines_end += len(line)
        return line.decode(errors="replace")

    def wait_for_output(self, text: str, timeout: float | None = None) -> str:
        """Reads lines until one has the text, and returns that one."""
        while text not in (line := self.read_line(timeout)):
            if not line:
                raise CommandFailed(self.wait(), f"ended without printing {text!r}")
        return line

    def signal(self, number: int) -> None:
        """Sends a signal to the command and to all its descendants."""
        request = {"id": self._pending.started, "signal": int(number)}
        with Pending(self._lab, "POST", "exec/signal", request) as pending:
            pending.wait(self._timeout)

    def wait(self, timeout: float | None = None) -> Result:
        """Waits for the command to end. On timeout, kills it and raises Timeout."""
        if self._result is None:
            timeout = timeout or self._timeout
            try:
                self._end(json.loads(self._pending.wait(timeout))["status"])
            except Timeout:
                self.kill()
                message = f"{self.node}: {shlex.join(self.command)} took more than {timeout:g} s"
                raise Timeout(f"{message}\n{self.output()[-4000:]}".rstrip()) from None
            finally:
                self.kill()
        assert self._result
        return self._result

    def kill(self) -> None:
        """Kills the command if it is running. Never raises, even if the lab has failed."""
        if self._result is None:
            status = 128 + signal.SIGKILL
            with contextlib.suppress(Error):
                if self.is_running():
                    self.signal(signal.SIGKILL)
                status = json.loads(self._pending.wait(15))["status"]
            self._end(status)

    def _result_so_far(self, status: int) -> Result:
        return Result(self.node, self.command, status, _read(self._stdout), _read(self._stderr))

    def _end(self, status: int) -> None:
        self._result = self._result_so_far(status)
        self._resources.close()
