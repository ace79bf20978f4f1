# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""How long a stream of datagrams is cut off when a link on its route goes down."""

from __future__ import annotations

import time

from figures import Report
from guests import PROGRAMS, two_guests
from labs import PERFTEST_PORT

OUTAGE = "from link-down to the first rerouted datagram (ms)"


def measure(report: Report) -> None:
    with two_guests("spine-leaf:32", "--vm", "node1", "--vm", "node32", "--sm", "native") as lab:
        with lab.start("node32", f"{PROGRAMS}/outage") as receiver:

            def outage() -> float:
                uplink = lab.route("node1", "node32")[1]
                lab.must("link", "down", uplink)
                milliseconds = float(receiver.read_line())
                lab.must("link", "up", uplink)
                lab.must("wait")
                time.sleep(1)  # for the end of OpenSM's sweep
                return milliseconds

            lab.wait_for_port("node32", PERFTEST_PORT)
            with lab.start("node1", f"{PROGRAMS}/outage node32"):
                assert receiver.read_line() == "streaming\n"
                report.measure(OUTAGE, outage, 9)
    report.want(OUTAGE, "<=", 50)
