# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Each allocation of the driver's fails in turn. KASAN, lockdep and kmemleak watch what follows."""

import pytest

from kernels import kernel_complaints
from labs import BUILT_TESTS

LAB_OPTIONS = ["star:1", "--sm", "native"]
pytestmark = [pytest.mark.long, pytest.mark.debug_only]

PREPARE = """mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
cd /sys/kernel/debug
for kind in failslab fail_page_alloc; do echo N >$kind/ignore-gfp-wait; echo 0 >$kind/verbose; done
echo 0 >fail_page_alloc/min-order; echo N >fail_page_alloc/ignore-gfp-highmem
"""

# Only allocations with the driver among their nearest callers: the core makes thousands more, for
# sysfs and for its clients. The shell's echo is built in, so the shell itself does the probe.
PROBE = """start=$(cat /sys/module/weft/sections/.text)
end=$(printf 0x%x $((start + $(cat /sys/module/weft/coresize))))
for kind in failslab fail_page_alloc; do
    echo $start >$kind/require-start; echo $end >$kind/require-end; echo 8 >$kind/stacktrace-depth
done
cd /sys/bus/pci/drivers/weft; device=$(lspci -D -d ::0207 | cut -d" " -f1)
for ((nth = {first}, left = 0; left == 0 && nth < {first} + 25; nth++)); do
    [ ! -e $device ] || echo $device >unbind
    exec 3>bind 4>/proc/self/fail-nth
    echo $nth >&4
    echo $device >&3 2>/dev/null && result=bound || result=refused
    read -r left </proc/self/fail-nth
    echo 0 >&4
    ((left == 0)) || result=done
    echo $result
done
"""


def test_in_each_verb(lab):
    lines = lab.sh("node1", f"{PREPARE}{BUILT_TESTS}/lab/programs/starve").splitlines()
    print(lines)
    failures = {name: int(failed) for name, _, failed in map(str.split, lines)}
    assert len(failures) == 15 and min(failures.values()) > 0
    # What the kernel says of its own allocations that have failed.
    expected = ("Huh VM_FAULT_OOM", "pagefault_out_of_memory: ", "cacheline tracking ENOMEM")
    complaints = kernel_complaints(lab)
    assert [line for line in complaints if not any(each in line for each in expected)] == []


def test_in_probe(lab):
    results = []
    while "done" not in results:
        script = PREPARE + PROBE.format(first=len(results) + 1)
        results += lab.must("exec", "node1", "--", "bash", "-ec", script).split()
    print({result: results.count(result) for result in results})
    assert results.count("refused") > 20
    # The core's clients say that they could not start, and no more.
    alarms = ("WARNING", "BUG", "Call Trace", "INFO:", "DMA-API")
    assert [line for line in kernel_complaints(lab) if any(each in line for each in alarms)] == []
    lab.must("wait")
    assert "PORT_ACTIVE" in lab.sh("node1", "ibv_devinfo")
