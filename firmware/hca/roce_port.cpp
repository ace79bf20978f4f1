// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/roce_port.hpp"

namespace weft::hca {

using namespace wire;

uint16_t vlan_of(const Ethernet& header) {
    const unsigned vlan = header.is_tagged() ? header.get(Ethernet::vlan) : 0;
    return vlan == 0 ? WEFT_NO_VLAN : vlan;
}

bool RocePort::set_gid(const weft_set_gid& entry) {
    if (entry.index >= table_.size() ||
        (entry.vlan != WEFT_NO_VLAN && entry.vlan > decltype(Ethernet::vlan)::max)) {
        return false;
    }
    const Gid gid = load_gid(entry.gid);
    table_[entry.index] = gid == Gid{} ? Entry{} : Entry{gid, load_mac(entry.mac), entry.vlan};
    return true;
}

bool RocePort::set_mtu(unsigned mtu) {
    mtu_ = mtu <= largest_mtu ? mtu : mtu_;
    return mtu_ == mtu;
}

Mtu RocePort::largest_path_mtu() const {
    constexpr unsigned headers =
        Grh::size + Udp::size + Bth::size + XrcEth::size + AtomicEth::size + icrc_size;
    Mtu fitting = Mtu::b4096;
    while (fitting != Mtu::b256 && bytes(fitting) + headers > mtu_) {
        fitting = static_cast<Mtu>(raw(fitting) - 1);
    }
    return fitting;
}

unsigned RocePort::priority_of(const weft_address& to) const {
    return table_[to.gid_index].vlan != WEFT_NO_VLAN ? to.sl % link::data_vls
                                                     : priority_of_class(to.traffic_class);
}

/// The UDP source port is the same for all of a QP's packets, so that they take one route.
void RocePort::address(link::Packet& packet, const weft_address& to) const {
    constexpr uint16_t dynamic_ports = 0xc000;
    const Entry& from = table_[to.gid_index];
    const Gid dgid = load_gid(to.dgid);
    const uint32_t label = to.flow_label & decltype(Grh::flow_label)::max;
    const uint32_t flow = label != 0 ? label : raw(packet.bth.get(Bth::destination));

    packet.lrh = {};
    packet.lrh.set(Lrh::framing, Framing::roce);
    packet.lrh.set(Lrh::next_header, NextHeader::grh);
    packet.lrh.set(Lrh::sl, priority_of(to));

    Ethernet& ethernet = packet.ethernet = {};
    ethernet.set_macs(from.gid != Gid{} ? from.mac : port_.mac(), load_mac(to.dmac));
    if (from.vlan != WEFT_NO_VLAN) {
        ethernet.set(Ethernet::tag_type, EtherType::vlan);
        ethernet.set(Ethernet::priority, priority_of(to));
        ethernet.set(Ethernet::vlan, from.vlan);
    }
    ethernet.set(Ethernet::type, is_ipv4(dgid) ? EtherType::ipv4 : EtherType::ipv6);
    ethernet.set(Ethernet::entropy, static_cast<uint16_t>(dynamic_ports | (flow ^ flow >> 14)));

    Grh& ip = packet.grh = {};
    ip.set(Grh::version, Grh::ip_version);
    ip.set(Grh::traffic_class, (to.traffic_class & ~ecn_mask) | capable);
    ip.set(Grh::flow_label, is_ipv4(dgid) ? 0 : label);
    ip.set(Grh::next_header, udp_protocol);
    ip.set(Grh::hop_limit, to.hop_limit);
    ip.set_gids(from.gid, dgid);
}

const RocePort::Entry* RocePort::entry_for(const link::Packet& packet) const {
    const Gid gid = packet.grh.dgid();
    const uint16_t vlan = vlan_of(packet.ethernet);
    const auto* found = std::ranges::find_if(table_, [&](const Entry& entry) {
        return entry.gid == gid && (entry.vlan == 0 ? WEFT_NO_VLAN : entry.vlan) == vlan;
    });
    return found != table_.end() && gid != Gid{} ? found : nullptr;
}

weft_address RocePort::way_back(const link::Packet& packet) const {
    const Entry* own = entry_for(packet);
    weft_address back{.sl = notification_priority,
                      .gid_index = static_cast<uint8_t>(own != nullptr ? own - table_.data() : 0),
                      .traffic_class = notification_priority << 5,
                      .hop_limit = UINT8_MAX};
    store_gid(back.dgid, packet.grh.sgid());
    store_mac(back.dmac, packet.ethernet.source());
    return back;
}

bool RocePort::listens_to(Mac destination) const {
    return destination == port_.mac() || is_multicast(destination) ||
           (destination != Mac{} && std::ranges::count(table_, destination, &Entry::mac) != 0);
}

bool RocePort::is_for_us(const link::Packet& packet) const {
    return packet.is_multicast() ? packet.bth.get(Bth::destination) == Qpn::multicast
                                 : entry_for(packet) != nullptr;
}

} // namespace weft::hca
