# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
import pytest


@pytest.fixture(scope="module", autouse=True)
def compiled(module_lab):
    module_lab.run("node1", "cc -g -Wall -o reverse reverse.c -lrdmacm -libverbs")


def test_the_link_fails_at_the_100th_send(lab):
    words = [f"word{number}" for number in range(1, 201)]
    lab.start("node1", "./reverse", port=7000)
    with lab.fault("link-down node2:1 send=100"):
        client = lab.run("node2", ["./reverse", "node1-ib", *words], check=False)
    assert client.stdout.split() == [word[::-1] for word in words[:99]]
    assert "the send failed: transport retry counter exceeded" in client.stderr
    assert lab.counters("node2")["link_downs"] == 1
