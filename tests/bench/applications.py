# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""IP, storage and MPI between two guests: on weft, and on Soft-RoCE or the Ethernet under it."""

from __future__ import annotations

import json

from figures import Report
from guests import MPI_SOURCE, NODES, numbers, start_soft_roce, two_guests
from labs import Lab

TARGET = """modprobe -a configfs nvmet-rdma; modprobe brd rd_nr=1 rd_size=65536
mount -t configfs none /sys/kernel/config; cd /sys/kernel/config/nvmet
mkdir -p subsystems/disk/namespaces/1
echo 1 >subsystems/disk/attr_allow_any_host
echo /dev/ram0 >subsystems/disk/namespaces/1/device_path
echo 1 >subsystems/disk/namespaces/1/enable
for net in 77 78; do
    mkdir ports/$net; cd ports/$net
    echo rdma >addr_trtype; echo ipv4 >addr_adrfam
    echo 10.$net.0.1 >addr_traddr; echo 4420 >addr_trsvcid
    ln -s ../../subsystems/disk subsystems/; cd ../..
done"""

FIO = """fio --name=reads --filename=/dev/nvme0n1 --rw=randread --bs=4k --direct=1 --iodepth=32 \
--ioengine=libaio --runtime=2 --time_based --output-format=json"""

# The fastest settings found for each. Open MPI takes UCX only when told to.
MPI_TRANSPORTS = {
    "weft": "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any "
    "-x UCX_TLS=rc,ud:aux,self -x UCX_NET_DEVICES=weft0:1",
    "Ethernet": "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0",
}


def iperf_gigabits(lab: Lab, server: str) -> float:
    with lab.start("node1", "iperf3 --server --one-off"):
        lab.wait_for_port("node1", 5201)
        result = json.loads(lab.sh("node2", f"iperf3 --client {server} --time 2 --json"))
    return float(result["end"]["sum_received"]["bits_per_second"]) / 1e9


def measure_ip(report: Report, lab: Lab) -> None:
    datagram, beside = "weft: iperf3, datagram mode (Gb/s)", "Ethernet: iperf3, in turn (Gb/s)"
    report.measure_in_turn({
        datagram: lambda: iperf_gigabits(lab, "node1-ib"),
        beside: lambda: iperf_gigabits(lab, "node1"),
    })
    report.want(datagram, ">=", 1.5, beside)
    for node in NODES:
        lab.sh(node, "ip link set ib0 down; echo connected >/sys/class/net/ib0/mode; "
                     "ip link set ib0 mtu 65520 up")
    lab.sh("node2", "until ping -c 1 -W 1 node1-ib; do :; done")
    report.measure_in_turn({
        "weft: iperf3 (Gb/s)": lambda: iperf_gigabits(lab, "node1-ib"),
        "Ethernet: iperf3 (Gb/s)": lambda: iperf_gigabits(lab, "node1"),
    })
    report.want("weft: iperf3 (Gb/s)", ">=", 1, "Ethernet: iperf3 (Gb/s)")


def measure_mpi(report: Report, lab: Lab) -> None:
    measures = ["MPI ping-pong, 8 B (µs)", "MPI all-reduce, 1 MiB (µs)"]
    for node in NODES:
        lab.sh(node, f"mpicc -O2 -o /tmp/times {MPI_SOURCE}")
    for name, options in MPI_TRANSPORTS.items():
        command = f"mpirun --allow-run-as-root --host node1,node2 {options} /tmp/times | tail -n 1"
        names = [f"{name}: {measure}" for measure in measures]
        report.measure_together(names, lambda: numbers(lab.sh("node1", command)))
    for measure in measures:
        report.want(f"weft: {measure}", "<=", 1, f"Ethernet: {measure}")


def measure_storage(report: Report, lab: Lab) -> None:
    what = "NVMe-oF 4 KiB random reads (a second)"
    start_soft_roce(lab)
    lab.sh("node1", TARGET)
    for name, address in ("weft", "10.78.0.1"), ("Soft-RoCE", "10.77.0.1"):
        lab.sh("node2", f"modprobe nvme-rdma; nvme connect -t rdma -a {address} -s 4420 -n disk; "
                        "until [ -b /dev/nvme0n1 ]; do sleep 0.2; done")
        report.measure(
            f"{name}: {what}", lambda: json.loads(lab.sh("node2", FIO))["jobs"][0]["read"]["iops"]
        )
        lab.sh("node2", "nvme disconnect -n disk")
    report.want(f"weft: {what}", ">=", 1, f"Soft-RoCE: {what}")


def measure(report: Report) -> None:
    with two_guests("--memory", "2G") as lab:
        measure_ip(report, lab)
        measure_mpi(report, lab)
        measure_storage(report, lab)
