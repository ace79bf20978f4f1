# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The topology command, and lab files. No guest runs."""

import json
import os
import subprocess
import xml.etree.ElementTree

import pytest

from labs import CLUSTER, EXAMPLES, Lab, in_root, records_of, serving

weft = Lab("none")


def test_a_file_comes_back_as_it_was():
    assert records_of(weft.must("topology", CLUSTER)) == records_of(CLUSTER.read_text())


def test_of_more_than_four_hosts_the_first_two_that_have_names_get_vms(own_lab, tmp_path):
    (file := tmp_path / "cluster.txt").write_text(
        CLUSTER.read_text().replace("Mellanox Technologies Aggregation Node", "MT4123 ConnectX6 x")
        .replace("devid=0xcf09", "devid=0x101b")
    )
    with serving(own_lab, file) as guests:
        assert [guest["name"] for guest in guests] == ["gpu1", "gpu2"]


def test_json_has_a_host_for_each_hca():
    found = weft.json("topology", CLUSTER)
    counts = [len(found[key]) for key in ("switches", "hosts", "aggregation_nodes", "cables")]
    assert counts == [4, 5, 1, 11]
    assert [host["name"] for host in found["hosts"]][:4] == [
        "gpu1", "gpu2", "gpu2", "host-00aa000000000040"
    ]
    assert found["cables"][0] == {
        "a": {"node": "leaf-a", "guid": "0x00aa000000000100", "port": 1},
        "b": {"node": "gpu1", "guid": "0x00aa000000000010", "port": 2},
        "width": "4x", "speed": "NDR", "bits_per_second": 400 * 10**9, "mtu": 4096,
        "medium": "copper", "length_m": 2, "link_layer": "InfiniBand",
    }


@pytest.mark.parametrize("form", [[], ["--ports"]])
@pytest.mark.parametrize(
    "encoding, newline",
    [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-8", "\r"), ("utf-8", "\r\r\n"),
     ("utf-16", "\r\n")],
)
def test_how_a_file_was_saved_changes_nothing(form, encoding, newline):
    def read(content):
        result = weft.weft("topology", "-", input=content, text=False)
        assert (result.returncode, result.stderr) == (0, b"")
        return result.stdout

    text = weft.must("topology", *form, CLUSTER)
    assert read(text.replace("\n", newline).encode(encoding)) == read(text.encode())
    assert read((text.replace("\n", newline) + "\n").encode(encoding)) == read(text.encode())
    pasted = "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in text.replace(" ", "\xa0").split("\n"))
    assert read(pasted.encode(encoding)) == read(text.encode())


def test_a_contradiction_is_refused_before_anything_starts(own_lab, tmp_path):
    file = tmp_path / "wrong.txt"
    file.write_text(CLUSTER.read_text().replace('0100"[33]', '0100"[35]'))
    for command in "topology", "up":
        result = own_lab.weft(command, file)
        assert (result.returncode, result.stdout) == (2, "")
        assert f"{file}:37: port 1 of" in result.stderr and f"at {file}:15" in result.stderr


def test_input_past_the_limit_is_refused(tmp_path):
    sparse = tmp_path / "huge.txt"
    sparse.touch()
    os.truncate(sparse, 2**40)
    for file in sparse, "/dev/zero":
        result = weft.weft("topology", file)
        assert result.returncode == 2 and "more than 128 MiB" in result.stderr


def test_a_description_is_text_in_a_drawing(tmp_path):
    drawing = weft.must("topology", "--dot", CLUSTER)
    svg = subprocess.check_output(in_root("dot", "-Tsvg", folder=tmp_path), input=drawing.encode())
    root = xml.etree.ElementTree.fromstring(svg)
    assert len(root.findall(".//*[@class='node']")) == 9
    titles = {element.get("{http://www.w3.org/1999/xlink}title") for element in root.iter()}
    assert 'old "1" <&> \\x HCA-1' in titles


def test_ibsim_reads_what_weft_writes(tmp_path):
    (tmp_path / "net").write_text(weft.must("topology", "dragonfly:12,speed=EDR"))
    script = """stdbuf -oL ibsim -s -n net >out & until grep -q ready out; do sleep 0.1; done
        ibsim-run ibnetdiscover -p; kill $!"""
    command = in_root("timeout", 60, "sh", "-c", script, folder=tmp_path)
    found = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    wanted = weft.must("topology", "--ports", "dragonfly:12,speed=EDR").splitlines()
    cabled = {line for line in wanted if " - " in line}
    assert len(cabled) > 24 and {line for line in found if " - " in line} == cabled


def test_a_lab_file_of_version_1_opens():
    cables = weft.json("topology", EXAMPLES / "two-racks.toml")["cables"]
    rates = [cable["width"] + cable["speed"] for cable in cables]
    assert rates == ["4xNDR", "4xNDR", "4xNDR", "4xFDR", "4xNDR", "2xNDR"]
    assert (cables[-1]["medium"], cables[-1]["length_m"]) == ("optical", 30)


def test_a_lab_file_adds_to_a_file_beside_it(tmp_path):
    (tmp_path / "site.txt").write_text(CLUSTER.read_text())
    text = 'version = 1\ntopology = "site.txt"\nhosts = "new"\ncables = ["new:1 leaf-b:4"]\n'
    (tmp_path / "lab").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    found = json.loads(weft.must("topology", "--json", tmp_path / "lab"))
    assert found["cables"][-1]["b"] == {"node": "leaf-b", "guid": "0x00aa000000000200", "port": 4}


@pytest.mark.parametrize(
    "text, words",
    [
        ('topology = "star:2"', ':1: a lab file starts with "version = 1"'),
        ("version = 2", ":1: this weft reads lab files of version 1"),
        ("version = 1\ntopology = star:2", ":2: this is not TOML"),
        ('version = 1\ntopology = "star:2"\nvms = ["node1"]', ':3: there is no setting "vms"'),
        ('version = 1\nhosts = ["a",\n  "a"]', ":3: there is already a node named a"),
        ('version = 1\nhosts = ["a", "b"]\ncables = [\n"a:1 c:1"]', ':4: the topology has no node'),
        ('version = 1\nhosts = ["a", "b"]\ncables = "a:2 b:1"', ":3: a has only port 1"),
        ('version = 1\ntopology = "lab.toml"', "one cannot build on another"),
        ('version = 1\ntopology = "star:2"\ncpus = 0', ":3: cpus is from 1 to 64"),
        ('version = 1\ntopology = "star:2"\nvm = "switch1"', "switch1 is a switch"),
        ("version = 1", "it has no nodes"),
        ('version = 1\ncables = ["r:1 r:2"]\nrouter = ["r"]', ':3: there is no setting "router"'),
        ('version = 1\ntopology = "star:2"\ngateway = "switch1"', ":3: switch1 is a switch"),
        pytest.param("version = 1\n" + "a." * 40000 + "a = 1", "more than 1000 dots", id="dots"),
    ],
)
def test_a_mistake_in_a_lab_file_is_named(tmp_path, text, words):
    (tmp_path / "lab.toml").write_text(text)
    result = weft.weft("topology", tmp_path / "lab.toml")
    assert result.returncode == 2 and words in result.stderr
