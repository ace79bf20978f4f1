// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "subnet.hpp"

namespace weft::test {

using namespace wire;

void Tap::receive(link::Port& port, link::PacketPtr& train) {
    link::PacketPtr packet = train->followers == 0 ? std::move(train) : train->pool->clone(*train);
    const bool from_host = &port == &host_side;
    (from_host ? sent : received).push_back(*packet);
    if (meddle) {
        meddle(packet, from_host);
    }
    if (packet) {
        pass(std::move(packet), from_host);
    }
}

std::vector<std::byte> random_bytes(size_t size, unsigned seed) {
    std::mt19937_64 random{seed};
    std::vector<std::byte> bytes(size + sizeof(uint64_t));
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t word = random();
        std::memcpy(bytes.data() + at, &word, sizeof word);
    }
    bytes.resize(size);
    return bytes;
}

std::vector<int> statuses(const std::vector<weft_cqe>& completions) {
    std::vector<int> result;
    std::ranges::transform(completions, std::back_inserter(result), &weft_cqe::status);
    return result;
}

Subnet::Subnet(bool configured) {
    tap.host_side.connect(a.adapter.port(1));
    tap.switch_side.connect(hub().port(1));
    if (!configured) {
        return;
    }
    Mad routes = make_smp(Method::set, SmAttribute::linear_forwarding_table);
    std::ranges::fill(routes.smp_data(), std::byte{255});
    routes.set_entry<uint8_t>(switch_lid, 0);
    change_port(hub(), 0, [](PortInfo& info) { info.set(PortInfo::lid, Lid{switch_lid}); });
    for (uint8_t host = 1; host <= 3; ++host) {
        routes.set_entry(host, host);
        change_port(fabric.node(host), 1,
                    [=](PortInfo& info) { info.set(PortInfo::lid, Lid{host}); });
    }
    ask(hub(), routes);
    SwitchInfo info;
    info.set(SwitchInfo::linear_top, Lid{63});
    Mad top = make_smp(Method::set, SmAttribute::switch_info);
    top.set_attribute(info);
    ask(hub(), top);

    for (const PortState state : {PortState::armed, PortState::active}) {
        for (unsigned host = 1; host <= 3; ++host) {
            fabric.node(host).port(1).enter(state);
            hub().port(host).enter(state);
        }
        tap.host_side.enter(state);
        tap.switch_side.enter(state);
    }
    run();
    a.events();
    b.events();
}

Subnet::~Subnet() {
    tap.host_side.disconnect();
    tap.switch_side.disconnect();
    fabric.scheduler().packets().forgive_credit();
}

void Subnet::run(link::Time duration) {
    const link::Time end = now + duration;
    for (std::optional<link::Time> next = now; next && *next <= end;) {
        now = std::max(now, *next);
        for (Driver* driver : {&a, &b}) {
            if (hca::Doorbells* doorbells = driver->function.doorbells()) {
                doorbells->poll(now);
            }
        }
        next = fabric.shards().run_turn(now);
    }
    now = end;
    fabric.shards().advance_clock(now);
}

Pair::Pair() {
    static const std::array contents{random_bytes(region_size, 1), random_bytes(region_size, 2)};
    std::memcpy(from.region.bytes.data(), contents[0].data(), region_size);
    std::memcpy(to.region.bytes.data(), contents[1].data(), region_size);
}

void Pair::connect(weft_qp_type type) {
    from.qp = a.make_qp(type, from.cq);
    to.qp = b.make_qp(type, to.cq);
    bring_up(from, to);
    bring_up(to, from);
}

void Pair::bring_up(const End& end, const End& peer) const {
    weft_qp_attr attributes = settings;
    attributes.path.dlid = peer.lid;
    attributes.path.port = 1;
    attributes.remote_qpn = peer.qp.number;
    end.driver.connect(end.qp, attributes);
}

Send Pair::request(weft_opcode opcode, size_t length) const {
    return {{.opcode = static_cast<uint8_t>(opcode),
             .flags = WEFT_SEND_SIGNALED,
             .remote_addr = to.region.address,
             .rkey = to.region.key},
            {from.region.sge(0, length)}};
}

Send Pair::datagram(size_t length, weft_address address) const {
    Send send = request(WEFT_OP_SEND, length);
    send.wqe.qkey = qkey;
    send.wqe.remote_qpn = to.qp.number;
    return send.with(address);
}

std::vector<int> Pair::perform(const Send& send, link::Time duration) {
    post(send);
    run(duration);
    return statuses(Driver::poll(from.cq));
}

bool Pair::regions_agree(size_t length) const {
    return std::memcmp(from.region.bytes.data(), to.region.bytes.data(), length) == 0;
}

} // namespace weft::test
