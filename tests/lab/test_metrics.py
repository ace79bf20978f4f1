# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""/metrics, as Debian's Prometheus and promtool see it."""

import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request

from labs import TOP, eventually, in_root
from websites import serving

PERFQUERY = {
    "transmit_bytes": ("PortXmitData", 4),
    "receive_bytes": ("PortRcvData", 4),
    "transmit_packets": ("PortXmitPkts", 1),
    "receive_packets": ("PortRcvPkts", 1),
    "transmit_wait_seconds": ("PortXmitWait", 1e-9),
    "symbol_errors": ("SymbolErrorCounter", 1),
    "link_recoveries": ("LinkErrorRecoveryCounter", 1),
    "link_downs": ("LinkDownedCounter", 1),
    "receive_errors": ("PortRcvErrors", 1),
    "remote_physical_errors": ("PortRcvRemotePhysicalErrors", 1),
    "relay_errors": ("PortRcvSwitchRelayErrors", 1),
    "transmit_discards": ("PortXmitDiscards", 1),
    "transmit_constraint_errors": ("PortXmitConstraintErrors", 1),
    "receive_constraint_errors": ("PortRcvConstraintErrors", 1),
    "link_integrity_errors": ("LocalLinkIntegrityErrors", 1),
    "buffer_overruns": ("ExcessiveBufferOverrunErrors", 1),
    "vl15_dropped_packets": ("VL15Dropped", 1),
}


def test_promtool_accepts_the_metrics_and_the_rules(own_lab, hostile_topology):
    own_lab.up_without_guests(hostile_topology)
    with serving(own_lab) as site:
        metrics = site.metrics()
    assert r'description="node2 \\n} 1 ' in metrics
    folder = TOP / "examples/monitoring"
    for check in (["metrics"], ["config", "prometheus.yml"]):
        command = in_root("promtool", "check", *check, folder=folder)
        result = subprocess.run(command, input=metrics, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert "7 rules found" in result.stdout


def test_the_values_equal_perfquerys(own_lab):
    own_lab.up_without_guests("star:3,rate=1G")
    own_lab.must("traffic", "run", "incast", "node1", "--bytes", "2M")
    errors = [name for name, _ in list(PERFQUERY.values())[5:]]
    settings = " ".join(f"{name}={value}" for value, name in enumerate(errors, 1))
    own_lab.must("fault", "add", *f"counters switch1:2 {settings}".split())
    own_lab.must("sm", "stop")
    with serving(own_lab) as site:
        # The switch answers for itself, so that no query crosses the port.
        answer = own_lab.mad(f"perfquery {own_lab.port('switch1')['lid']} 2")
        metrics = site.metrics()
    queried = dict(re.findall(r"(\w+):\.+(\d+)\n", answer))
    scraped = dict(re.findall(r'weft_port_(\w+)_total{node="switch1",port="2"} (\S+)', metrics))
    assert scraped.keys() == PERFQUERY.keys() and int(scraped["receive_bytes"]) > 2**21
    for metric, (counter, scale) in PERFQUERY.items():
        assert round(float(scraped[metric]) / scale) == int(queried[counter]), metric


def test_prometheus_scrapes_a_lab_and_bit_errors_fire_their_alert(own_lab, tmp_path):
    def query(expression):
        target = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(target) as response:
            return [each["metric"] for each in json.load(response)["data"]["result"]]

    own_lab.up_without_guests("star:4,rate=100M")
    own_lab.must("traffic", "start", "ring")
    shutil.copytree(TOP / "examples/monitoring", tmp_path, dirs_exist_ok=True)
    config, log = tmp_path / "prometheus.yml", tmp_path / "log"
    command = in_root(
        "prometheus", f"--config.file={config}", "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0", folder=tmp_path, options=["--share-net"],
    )
    with serving(own_lab) as site, log.open("w") as output:
        config.write_text(config.read_text().replace("8471", str(site.port)).replace("5s", "1s"))
        with subprocess.Popen(command, stderr=output) as prometheus:
            try:
                eventually(lambda: "Server is ready" in log.read_text(), "Prometheus")
                eventually(lambda: "Listening on" in log.read_text(), "its port")
                address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]
                rising = "rate(weft_port_receive_bytes_total[1m]) > 1000"
                eventually(lambda: len(query(rising)) == 8, "two scrapes")
                assert query("ALERTS") == []
                with own_lab.fault("bit-errors node3 rate=1e-7 direction=in"):
                    eventually(lambda: query('ALERTS{alertstate="firing"}'), "the alert")
                    (alert,) = query("ALERTS")
            finally:
                prometheus.terminate()
    assert (alert["alertname"], alert["node"], alert["port"]) == ("HighBitErrorRate", "node3", "1")
