// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A process that writes whatever it likes into its queues and its doorbell page.
#include "hosts.hpp"

namespace weft::fuzz {
namespace {

void post(Hosts& hosts, Input& input) {
    const uint32_t index = input.below(hosts.own.qps.size());
    test::Qp& qp = hosts.own.qps[index];
    test::Send send = hosts.request(input);
    if (index == 2 || index >= 5) {
        send.extra.clear();
        send.with(weft_address{.dlid = hosts.other.lid});
        send.wqe.qkey = qkey;
        send.wqe.remote_qpn = qp.number;
    }
    std::byte* entry = qp.sends.entry();
    hosts.own.driver.post(qp, send);
    input.status_for({entry, 96});
}

void post_receive(Host& host, Input& input, bool spoils) {
    test::Queue& queue = input.ConsumeBool() ? host.srq : input.among(host.qps).receives;
    std::byte* entry = queue.entry();
    test::Driver::post_receive(queue, {host.region.sge(0, 100), host.region.sge(100, 5000)});
    if (spoils) {
        input.status_for({entry, 64});
    }
}

} // namespace

void fuzz(Input& input) {
    Hosts hosts;
    Host& own = hosts.own;
    for (unsigned step = 0; step < 64 && input.has_more(); ++step) {
        switch (input.below(9)) {
        case 0:
            post_receive(own, input, true);
            break;
        case 1:
            post_receive(hosts.other, input, false);
            break;
        case 2:
            hosts.other.driver.post(input.among(hosts.other.qps), hosts.request(input));
            break;
        case 3: // an entry that the device may read again
            input.status_for({input.among(own.qps).sends.entries + (512 * input.below(4)), 96});
            break;
        case 4:
            input.status_for(as_writable_bytes(std::span{&own.cq.record(), 1}).first(12));
            input.status_for(as_writable_bytes(own.driver.host.doorbell_pages.first(1)).first(160));
            break;
        case 5:
            hosts.run(std::chrono::microseconds{input.below(10'000)});
            break;
        default:
            post(hosts, input);
        }
    }
}

} // namespace weft::fuzz
