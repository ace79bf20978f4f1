# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The API of weft web: driving a lab through it, its events, and what it refuses."""

import json
import os
import socket
import subprocess
import time

import pytest

from labs import TIMEOUT, Lab, eventually, in_root
from websites import serving


@pytest.fixture(scope="module")
def lab():
    with Lab("api").up("spine-leaf:8,leaves=2,spines=2,links=1,rate=100M", "--vm", "none") as lab:
        yield lab


@pytest.fixture(scope="module")
def site(lab):
    with serving(lab) as site:
        yield site


def events_of(response):
    fields = {}
    end = time.monotonic() + TIMEOUT
    for line in response:
        assert time.monotonic() < end
        name, _, value = line.decode().rstrip("\n").partition(": ")
        fields[name] = value
        if line == b"\n" and "event" in fields:
            yield fields.pop("event"), json.loads(fields["data"])


def test_the_fabric_is_as_the_command_has_it(lab, site):
    fabric, ports = site.call("GET", "fabric"), lab.ports()
    assert [node["tier"] for node in fabric["nodes"]] == [1, 1, 2, 2] + [0] * 8
    names = [[f"{fabric['nodes'][node]['name']}:{port}" for node, port in (link["a"], link["b"])]
             for link in fabric["links"]]
    assert len(names) == 12 and all(ports[a]["peer"]["name"] == b for a, b in names)
    assert fabric["nodes"][4]["lids"] == [ports["node1:1"]["lid"]]
    assert site.call("GET", "lab")["subnet_managers"][0]["state"] == "running"
    (default,) = site.call("GET", "partitions")["partitions"]
    assert (default["pkey"], len(default["full"])) == (0x7fff, 8)


def test_the_openapi_document_is_valid_and_replies_fit_it(site, tmp_path):
    replies = {path: site.call("GET", path) for path in ("lab", "nodes", "fabric", "timeline")}
    replies["port"] = site.call("GET", "port", name="node1:1")
    (tmp_path / "all.json").write_text(json.dumps([site.call("GET", "openapi.json"), replies]))
    script = """import json, jsonschema, openapi_spec_validator
document, replies = json.load(open("all.json"))
openapi_spec_validator.validate(document)
for path, reply in replies.items():
    content = document["paths"]["/" + path]["get"]["responses"]["200"]["content"]
    jsonschema.validate(reply, {**content["application/json"]["schema"], **document})"""
    subprocess.run(in_root("python3", "-c", script, folder=tmp_path), check=True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
@pytest.mark.parametrize("target", ["/api/v1/fabric", "/api/v1/events", "/metrics"])
def test_another_user_needs_the_token_to_read(site, target):
    def status(target, **headers):
        os.seteuid(65534)  # the socket is that user's
        try:
            with site.open("GET", target, **headers) as response:
                return response.status
        finally:
            os.seteuid(0)

    with site.open("GET", target) as owners:  # which also imports what that user could not
        assert owners.status == 200
    assert [status(target), status(f"{target}?access_token=guess"), status("/")] == [401, 401, 200]
    assert status(target, Authorization=f"Bearer {site.token}") == 200
    assert status(f"{target}?access_token={site.token}") == 200


def test_a_route_is_ibtracerts_and_a_message_takes_it(lab, site):
    pair = {"from": "node2", "to": "node7"}
    route = site.call("GET", "route", **pair)
    assert route["arrives"] and [hop["from"] for hop in route["hops"]] == lab.route(*pair.values())
    trace = site.call("POST", "trace", send=5000, **pair)
    first, last, answer = trace["packets"]
    assert trace["complete"] and (first["payload_bytes"], last["payload_bytes"]) == (4096, 904)
    assert [hop["from"] for hop in first["hops"]] == lab.route("node2", "node7")
    assert [hop["from"] for hop in answer["hops"]] == lab.route("node7", "node2")
    assert site.call("POST", "trace", timeout="50ms", **pair)["packets"] == []
    assert site.call("GET", "traffic")["flows"] == []


def test_a_suite_can_drive_a_lab_and_hear_of_it(lab, site):
    job = site.call("POST", "traffic", pattern="pairs", nodes=["node1", "node8"], sl=1)["job"]
    (pair,) = site.call("GET", "node", name="node1")["queue_pairs"]
    assert (pair["type"], pair["state"]) == ("RC", "RTS")
    assert pair["remote_lid"] == lab.port("node8")["lid"]
    uplink = lab.route("node1", "node8")[1]
    revision = site.call("GET", "fabric")["revision"]
    seen = [event["id"] for event in site.call("GET", "timeline")["events"]]
    with site.open("GET", f"/api/v1/events?activity=true&after={max(seen, default=0)}") as stream:
        (fault,) = site.call("POST", "faults", fault=f"link-down {uplink}")["faults"]
        heard = {}
        for kind, data in events_of(stream):
            heard.setdefault(kind, data)
            if kind == "fabric" and data["revision"] == revision:
                del heard[kind]
            if heard.keys() >= {"fault", "link", "trap", "sweep", "fabric", "activity"}:
                break
    assert heard["link"]["place"] == uplink and "trap 128" in heard["trap"]["text"]
    eventually(lambda: site.has_routes("node1", "node8"), "new routes")
    assert uplink not in [hop["from"] for hop in site.route("node1", "node8")["hops"]]
    findings = site.call("GET", "diagnosis", time="10ms")["findings"]
    assert ("link-down", uplink) in [(each["kind"], each["place"]) for each in findings]

    site.call("DELETE", "faults", id=fault["id"])
    assert site.call("POST", "wait", timeout="2m")["ok"]
    port = site.call("GET", "port", name=uplink)
    assert (port["state"], port["perfquery"]["LinkDownedCounter"]) == ("Active", 1)
    assert [lane["lane"] for lane in port["lanes"]] == list(range(8))

    def peak():
        history = site.call("GET", "port", name="node1:1")["history"]
        return max(sample["transmit_bits_per_second"] for sample in history)

    eventually(lambda: peak() > 1e7, "the port's history")
    (flow,) = site.call("DELETE", "traffic", job=job)["flows"]
    assert flow["state"] == "stopped" and flow["bytes"] > 0


def test_cables_and_nodes_can_be_changed(lab, site):
    site.call("POST", "links/set", ports="node3:1", settings=["length=7m"])
    assert lab.port("node3")["cable"]["length_m"] == 7
    site.call("POST", "nodes/stop", nodes=["node3"])
    assert not site.route("node3", "node1")["arrives"]
    site.call("POST", "nodes/start", nodes=["node3"])
    assert site.call("POST", "sm/reload")["ok"] and site.call("POST", "wait")["ok"]


@pytest.mark.parametrize(
    "method, path, parameters, status, cause",
    [
        ("GET", "nothing", {}, 404, "nothing at"),
        ("PUT", "faults", {}, 405, "DELETE, GET, POST"),
        ("GET", "port", {}, 400, '"name" is missing'),
        ("GET", "port", {"name": "node99:1"}, 400, "node99"),
        ("GET", "route", {"from": "switch1", "to": "node1"}, 400, "is a switch"),
        ("GET", "timeline", {"after": "-1"}, 400, "whole number"),
        ("POST", "faults", {"fault": "melt node1"}, 400, "melt"),
        ("POST", "faults", {"falt": "loss node1"}, 400, "no parameter"),
        ("POST", "faults", {"fault": "--scenario=/etc/passwd"}, 400, "a fault starts with"),
        ("POST", "links/down", {"ports": [["node1:1"]]}, 400, "a string or a number"),
        ("POST", "links/down", {"ports": ["node1:1\0"]}, 400, "zero byte"),
        ("POST", "links/down", {"ports": []}, 400, "is empty"),
        ("GET", "diagnosis", {"time": "1h"}, 400, "at most 30s"),
        ("POST", "exec", {"node": "node1", "command": ["true"]}, 400, "node1"),
    ],
)
def test_a_mistake_is_named(site, method, path, parameters, status, cause):
    assert cause in site.call(method, path, status, **parameters)["error"]


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer {}x"}, 401),
        ({"Authorization": "Bearer {0}{0}"}, 401),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Host": "example.test"}, 403),
        ({"Host": "localhost.example.test:80"}, 403),
    ],
)
def test_strangers_change_nothing(lab, site, headers, status):
    sent = {"Authorization": "Bearer {}", **headers}
    sent = {name: value.format(site.token) for name, value in sent.items()}
    assert site.open("POST", "/api/v1/links/down?ports=node5:1", **sent).status == status
    assert site.open("GET", "/api/v1/lab", **sent).status == (200 if status == 401 else status)
    assert lab.port("node5")["state"] == "Active"


START = b"POST /api/v1/faults HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer TOKEN\r\n"


@pytest.mark.parametrize(
    "message, status",
    [
        (b"\x16\x03\x01 hello\r\n\r\n", 400),
        (b"GET /%zz HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (b"GET /../../etc/passwd HTTP/1.1\r\nHost: localhost\r\n\r\n", 404),
        (b"GET /" + b"a" * 100_000, 431),
        (START + b"X: y\r\n" * 10_000, 431),
        (START + b"Content-Length: 1000000000\r\n\r\n", 413),
        (START + b"Content-Length: -1\r\n\r\n", 400),
        (START + b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n", 413),
        (START + b"Content-Length: 60000\r\n\r\n" + b"[" * 60_000, 400),
        (START + b'Content-Length: 60006\r\n\r\n{"a":' + b"[" * 30_000 + b"]" * 30_000 + b"}", 400),
        (START + b'Content-Length: 13\r\n\r\n{"fault":"\xff"}', 400),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_malformed_or_oversize_request_is_refused_before_its_end(site, message, status):
    with socket.create_connection(("127.0.0.1", site.port), TIMEOUT) as connection:
        connection.sendall(message.replace(b"TOKEN", site.token.encode()))
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_idle_connections_keep_no_one_out_and_only_loopback_listens(lab, site):
    idle = [socket.create_connection(("127.0.0.1", site.port)) for _ in range(200)]
    assert site.call("GET", "lab")["state"] == "running"
    for connection in idle:
        connection.close()
    with open("/proc/net/tcp") as table:
        addresses = [line.split()[1] for line in table if line.split()[3] == "0A"]
    assert [each[:8] for each in addresses if each.endswith(f":{site.port:04X}")] == ["0100007F"]
    second = lab.weft("web", "--port", site.port)
    assert second.returncode == 125 and "Address already in use" in second.stderr


def test_the_server_ends_with_its_lab(lab, site):
    with subprocess.Popen(lab.command("web", "--port", 0), stdout=subprocess.PIPE) as server:
        assert b"/#token=" in server.stdout.readline()
        lab.must("down")
        assert server.wait(TIMEOUT) == 0
