// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Any packet at all, on the first host's cable: to the switch, to the other host, or back to its
// own QPs while they wait for responses.
#include "hosts.hpp"
#include "support/congestion.hpp"
#include "wire/frame.hpp"

namespace weft::fuzz {
namespace {

using namespace wire;

link::PacketPtr make_packet(Hosts& hosts, const Host& to, Input& input) {
    static constexpr std::array<std::byte, Payload::capacity> filling{};
    link::PacketPtr packet = hosts.network.fabric.scheduler().packets().make();
    Headers headers;
    headers.lrh.set(Lrh::next_header, NextHeader::bth);
    headers.lrh.set(Lrh::dlid, Lid{to.lid});
    headers.lrh.set(Lrh::slid, Lid{&to == &hosts.own ? hosts.other.lid : hosts.own.lid});
    headers.bth.set(Bth::opcode, input.any<Opcode>());
    headers.bth.set(Bth::pkey, PKey::full_default);
    headers.bth.set(Bth::destination, Qpn{input.among(to.qps).number});
    headers.bth.set(Bth::psn, Psn{} + input.below(24) - 4);
    headers.bth.set(Bth::congestion, input.any<uint8_t>());
    headers.reth.set(Reth::address, to.region.address + 4);
    headers.reth.set(Reth::key, Key{input.among(to.keys)});
    headers.reth.set(Reth::length, input.below(2000));
    headers.atomic.set(AtomicEth::address, to.region.address + 4);
    headers.atomic.set(AtomicEth::key, Key{to.region.key});
    headers.deth.set(Deth::qkey, QKey{qkey});
    headers.xrceth.set(XrcEth::srqn, to.srq.number);
    static_cast<Headers&>(*packet) = input.spoiled(headers);
    packet->lrh.set(Lrh::framing, Framing::infiniband); // no sender chooses this
    packet->payload.assign(
        std::span{filling}.first(input.ConsumeBool() ? 256 : input.below(filling.size() + 1)));
    packet->seal();
    return packet;
}

} // namespace

void fuzz(Input& input) {
    Hosts hosts;
    test::control_congestion(hosts.own.driver.adapter, input.below(100), input.ConsumeBool());
    for (unsigned step = 0; step < 64 && input.has_more(); ++step) {
        const uint32_t choice = input.below(8);
        if (choice == 0) {
            hosts.run(std::chrono::microseconds{input.below(10'000)});
        } else if (choice == 1) {
            hosts.own.driver.post(input.among(hosts.own.qps), hosts.request(input));
        } else if (choice == 2) { // so that its requests stay unanswered
            hosts.other.driver.set_state(input.among(hosts.other.qps), WEFT_QPS_ERROR);
        } else {
            const bool is_inward = choice % 2 == 0;
            link::PacketPtr packet = make_packet(hosts, is_inward ? hosts.own : hosts.other, input);
            Frame frame{*packet, packet->payload};
            insist(frame.passes_crcs(), "a frame fails its own CRCs");
            frame.flip(input.below(frame.bytes().size() * 8));
            insist(!frame.passes_crcs(), "the CRCs miss a wrong bit");
            hosts.network.port(is_inward ? "switch1:1" : "node1:1").send(std::move(packet));
        }
    }
}

} // namespace weft::fuzz
