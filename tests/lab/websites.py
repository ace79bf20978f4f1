# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A lab's "weft web", through its API and through a browser."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import subprocess
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from labs import TIMEOUT, Lab


@dataclass
class Site:
    url: str
    token: str

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])

    def open(
        self, method: str, target: str, body: str | None = None, **headers: str
    ) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, target, body, named)
        return connection.getresponse()

    def call(self, method: str, path: str, status: int = 200, **parameters: object) -> Any:
        target, body = f"/api/v1/{path}", None
        if method == "POST":
            body = json.dumps(parameters)
        else:
            target += "?" + urllib.parse.urlencode(parameters)
        with self.open(method, target, body, Authorization=f"Bearer {self.token}") as response:
            answer = json.load(response)
            assert response.status == status, answer
        return answer

    def route(self, source: str, destination: str) -> Any:
        return self.call("GET", "route", 200, **{"from": source, "to": destination})

    def has_routes(self, one: str, other: str) -> bool:
        return bool(self.route(one, other)["arrives"] and self.route(other, one)["arrives"])

    def metrics(self) -> str:
        with self.open("GET", "/metrics") as response:
            return response.read().decode()


@contextlib.contextmanager
def serving(lab: Lab) -> Iterator[Site]:
    command = lab.command("web", "--port", 0, "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Site(**json.loads(process.stdout.readline()))
        finally:
            process.terminate()
        assert process.wait(TIMEOUT) == 0


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    """Headless, with a laptop's screen, and unable to resolve any name."""
    from selenium import webdriver  # type: ignore[import-not-found]

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update",
        "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as browser:
        screen = {"width": 1366, "height": 768, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        yield browser


def texts(browser: Any, selector: str) -> list[str]:
    """All at one moment, since the page replaces elements as it goes."""
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
    return list(browser.execute_script(script, selector))
