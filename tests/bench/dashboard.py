# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""How soon the dashboard's map can be used, and what an open one costs the guests."""

from __future__ import annotations

import time
from typing import Any

from figures import Report
from guests import WEFT, two_guests
from labs import Lab, eventually
from websites import Site, chromium, serving, texts

DRAWN = """const done = arguments[0];
const look = () => document.querySelector(".unit") && document.querySelector("#lab").textContent
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000)))
    : setTimeout(look, 5);
look();"""


def open_map(browser: Any, site: Site) -> float:
    """From the start of loading until the map has been painted, with nothing cached."""
    browser.get("about:blank")
    browser.get(site.url)
    return float(browser.execute_async_script(DRAWN))


def measure_opening(report: Report, browser: Any, hosts: int, goal: float) -> None:
    with Lab("bench").up(f"fat-tree:{hosts}", "--vm", "none") as lab, serving(lab) as site:
        name = f"the map of {hosts:,} hosts (s)"
        report.measure(name, lambda: open_map(browser, site), 5)
        report.want(name, "<=", goal)
        browser.get("about:blank")


def measure_cost(report: Report, browser: Any, topology: str) -> None:
    def watched() -> float:
        with serving(lab) as site:
            open_map(browser, site)
            browser.find_element("css selector", "#search input").send_keys("node1:1\n")
            eventually(lambda: texts(browser, "#panels canvas"), "the port's plots")
            time.sleep(1)
            figure = WEFT.bandwidth(lab, seconds=4)
            browser.get("about:blank")
        return figure

    names = [f"{topology}, {how}: write, 1 MiB (MiB/s)" for how in ("dashboard open", "unwatched")]
    with two_guests(topology) as lab:
        runs = [watched, lambda: WEFT.bandwidth(lab, seconds=4)]
        report.measure_in_turn(dict(zip(names, runs)), 7)
    report.want(names[0], ">=", 0.95, names[1])


def measure(report: Report) -> None:
    with chromium() as browser:
        measure_opening(report, browser, 600, 2)
        measure_opening(report, browser, 10_000, 5)
        for topology in "star:2", "fat-tree:600":
            measure_cost(report, browser, topology)
