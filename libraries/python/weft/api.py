# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A client of a lab's API, over its Unix socket."""

from __future__ import annotations

import json
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode


class Error(Exception):
    """The base of all that this package raises."""


class UsageError(Error):
    """The lab has refused a request, such as one that names no node of it."""


class LabFailed(Error):
    """The lab could not be started or reached, or has failed."""


class Panic(LabFailed):
    """A guest's kernel has panicked, or has warned under --fail-on-warning."""


class Timeout(Error):
    """A time limit has passed."""


def error_for(exit_status: int, message: str) -> Error:
    """The exception that matches an exit status of the weft command."""
    return {2: UsageError, 123: Panic, 124: Timeout}.get(exit_status, LabFailed)(message)


def folder_of(lab: str) -> Path:
    return Path(os.environ.get("WEFT_STATE") or f"/tmp/weft-{os.geteuid()}", f"{lab}.lab")


def _connect(lab: str) -> socket.socket:
    """Connects through /proc/self/fd, since a socket's path may have only 107 bytes."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        folder = os.open(folder_of(lab), os.O_PATH)
        try:
            if os.fstat(folder).st_uid != os.geteuid():
                raise LabFailed(f"{folder_of(lab)} is another user's")
            connection.connect(f"/proc/self/fd/{folder}/api.sock")
        finally:
            os.close(folder)
    except OSError as error:
        connection.close()
        raise LabFailed(f'the lab "{lab}" is not running') from error
    return connection


def _http_request(method: str, path: str, parameters: Mapping[str, object]) -> bytes:
    """Strings go in the query, since JSON must be UTF-8 and a command's arguments need not be."""
    query: list[tuple[str, bytes]] = []
    objects = {}
    for key, value in parameters.items():
        values = value if isinstance(value, (list, tuple)) else [value]
        if not values or isinstance(values[0], dict):
            objects[key] = value
        elif value is not None:
            texts = (json.dumps(each) if isinstance(each, bool) else str(each) for each in values)
            query += [(key, os.fsencode(text)) for text in texts]
    body = json.dumps(objects)
    return (
        f"{method} /api/v1/{path}?{urlencode(query)} HTTP/1.1\r\nHost: localhost\r\n"
        f"Accept: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


class Pending:
    """A request in flight. Closing it before the reply arrives cancels the operation."""

    def __init__(
        self,
        lab: str,
        method: str,
        path: str,
        parameters: Mapping[str, object],
        attachments: Sequence[int] = (),
    ) -> None:
        self.started: int | None = None
        self.reply: str | None = None
        self._error: Error | None = None
        self._what = f"{method} {path}"
        self._input = bytearray()
        self._event = ""
        self._data: list[str] = []
        self._socket = _connect(lab)
        request = _http_request(method, path, parameters)
        try:
            self._socket.sendall(request[socket.send_fds(self._socket, [request], attachments):])
        except OSError:
            pass  # the lab has refused the request early, and the response says why

    def __enter__(self) -> Pending:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def poll(self, seconds: float = 0) -> bool:
        """Reads input for up to that many seconds. Returns whether the reply has arrived."""
        if self.reply is None and self._error is None:
            self._socket.settimeout(seconds)
            try:
                self._take(self._socket.recv(1 << 20))
            except (socket.timeout, BlockingIOError):
                pass
            except ConnectionError:
                self._take(b"")
        if self._error is not None:
            raise self._error
        return self.reply is not None

    def wait_until(self, condition: Callable[[], object], seconds: float, what: str) -> None:
        """Waits until the condition holds or the reply arrives, or else raises Timeout."""
        end = time.monotonic() + seconds
        while not condition() and not self.poll(0.01):
            if time.monotonic() > end:
                raise Timeout(f"waited {seconds:g} s for {what}")

    def wait(self, seconds: float, what: str | None = None) -> str:
        """Sleeps until the reply arrives, and returns it, or else raises Timeout."""
        end = time.monotonic() + seconds
        while not self.poll(max(end - time.monotonic(), 0)):
            if time.monotonic() > end:
                raise Timeout(f"waited {seconds:g} s for {what or 'the reply to ' + self._what}")
        return self.reply or ""

    def _take(self, part: bytes) -> None:
        if not part:
            self._error = LabFailed("the lab has ended")
        self._input += part
        if b"\n" in part:
            *lines, self._input = self._input.split(b"\n")
            for line in lines:
                self._take_line(line.decode(errors="replace"))

    def _take_line(self, line: str) -> None:
        """The response is server-sent events, or else one line of JSON that refuses the request."""
        if line.startswith("{"):
            self._take_event("error", line)
        elif line.startswith("event: "):
            self._event, self._data = line[7:], []
        elif line.startswith("data: "):
            self._data.append(line[6:] + "\n")
        elif not line:
            self._take_event(self._event, "".join(self._data))

    def _take_event(self, name: str, data: str) -> None:
        if name == "error":
            error: Any = json.loads(data)
            self._error = error_for(error["exit_status"], error["error"])
        elif name == "started":
            self.started = json.loads(data)["id"]
        elif name == "reply":
            self.reply = data
