// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/ipoib.hpp"

#include "hca/addresses.hpp"
#include "kernel/port.hpp"
#include "wire/ip_offloads.hpp"

namespace weft::kernel {
namespace {

using wire::IpoibHeader;

constexpr size_t longest_queue = 64;
constexpr size_t most_peers = 4096;

} // namespace

LinkAddress Ipoib::link_address() const {
    LinkAddress address(ipoib_address_size);
    boost::endian::store_big_u32(address.data(), qp_ ? raw(qp_->number()) : 0);
    hca::store_gid(std::span{address}.subspan<4, 16>(), port.gid(0));
    return address;
}

void Ipoib::forget_link() {
    leave([](Gid, const Group&) { return true; });
    peers_.clear();
    backoff_ = {};
    refusals_ = 0;
}

void Ipoib::update() {
    if (!port.device.is_present() || !settings().is_up || !port.is_active()) {
        forget_link();
        retry_.stop();
    } else if (broadcast_group() != nullptr) {
        follow_hosts_groups();
    } else if (!groups_.contains(mgid_of(ipv4_broadcast))) {
        if (!qp_) {
            make_qp(WEFT_QP_UD, bytes(Mtu::b4096), std::bind_front(&Ipoib::receive, this));
        }
        if (qp_) {
            join(mgid_of(ipv4_broadcast), false);
        }
    }
    set_carrier(broadcast_group() != nullptr);
}

void Ipoib::device_removed() {
    update();
    qp_.reset();
}

/// Any of the events can make a group, a path or the P_Key stale, so the link starts afresh.
void Ipoib::port_changed(unsigned number, weft_event_type /*event*/) {
    if (number == port.number) {
        forget_link();
        update();
    }
}

void Ipoib::send(std::span<const std::byte> packet) {
    using wire::Ipv4;
    if (!has_carrier() || packet.size() < Ipv4::size) {
        return;
    }
    const bool is_version_4 = Ipv4::read(packet).get(Ipv4::version) == 4;
    if (!is_version_4 && packet.size() < wire::Grh::size) {
        return;
    }
    const wire::EtherType type = is_version_4 ? wire::EtherType::ipv4 : wire::EtherType::ipv6;
    const Gid to = is_version_4 ? gid_of_ipv4(Ipv4::read(packet).get(Ipv4::destination))
                                : wire::Grh::read(packet).dgid();
    if (is_ip_multicast(to) || to == ipv4_broadcast) {
        send_to_group(to, type, packet);
    } else if (const auto route = stack_->route(to, settings().index)) {
        route->kind == IpStack::Route::broadcast ? send_to_group(ipv4_broadcast, type, packet)
                                                 : send_to_peer(route->next_hop, type, packet);
    }
}

void Ipoib::solicit(const Discovery& request) {
    const std::vector<uint8_t> packet = request.write();
    send_to_group(request.destination(), request.type(), as_bytes(std::span{packet}));
}

void Ipoib::transmit(Link& link, wire::EtherType type, std::span<const std::byte> payload) {
    IpoibHeader header;
    header.set(IpoibHeader::type, type);
    if (!link.destination) {
        if (link.queue.size() < longest_queue) {
            link.queue.push_back({type, {payload.begin(), payload.end()}});
        }
    } else if (IpoibHeader::size + payload.size() <= bytes(link.mtu)) {
        qp_->send(*link.destination, header.bytes(), payload);
    }
}

void Ipoib::open(Link& link, const DatagramQp::Destination& destination, Mtu mtu) {
    link.destination = destination;
    link.mtu = std::clamp(mtu, Mtu::b256, Mtu::b4096);
    for (const Datagram& each : std::exchange(link.queue, {})) {
        transmit(link, each.type, each.payload);
    }
}

void Ipoib::send_to_peer(Gid ip, wire::EtherType type, std::span<const std::byte> payload) {
    if (peers_.size() == most_peers && !peers_.contains(ip)) {
        peers_.clear();
    }
    Peer& peer = peers_[ip];
    const LinkAddress* address = find(ip);
    if (address == nullptr) {
        peer.destination.reset();
        peer.resolution.done = std::bind_front(&Ipoib::find_path, this, std::ref(peer));
        await(ip, peer.resolution);
    } else if (*address != peer.address || (!peer.destination && !peer.query)) {
        find_path(peer, address);
    }
    transmit(peer, type, payload);
}

void Ipoib::find_path(Peer& peer, const LinkAddress* address) {
    using wire::PathRecord;
    const wire::MemberRecord* link = broadcast_group();
    peer.destination.reset();
    if (address == nullptr || link == nullptr) {
        peer.queue.clear();
        return;
    }
    peer.address = *address;
    PathRecord wanted;
    wanted.set(PathRecord::dgid, hca::load_gid(std::span{*address}.subspan<4, 16>()));
    wanted.set(PathRecord::sgid, port.gid(0));
    wanted.set(PathRecord::pkey, port.ip_partition());
    const auto done = [this, &peer, group = *link](int error, const wire::Mad& reply) {
        const auto path = reply.attribute<PathRecord>(wire::Mad::record_offset);
        if (const auto vector = error == 0 ? port.address_of(path) : std::nullopt) {
            const Qpn qp{boost::endian::load_big_u24(&peer.address[1])};
            open(peer, {*vector, qp, group.get(wire::MemberRecord::qkey)},
                 group.get(wire::MemberRecord::mtu));
        }
        peer.queue.clear();
        peer.query.reset();
    };
    peer.query.emplace(sa_, SaClient::path_request(wanted), std::chrono::seconds{2}, done);
}

void Ipoib::receive(const DatagramQp::Arrival& arrival) {
    if (arrival.payload.size() <= IpoibHeader::size || !has_carrier()) {
        return;
    }
    const wire::EtherType type = IpoibHeader::read(arrival.payload).get(IpoibHeader::type);
    const std::span packet = arrival.payload.subspan(IpoibHeader::size);
    const auto message = Discovery::read(type, packet, ipoib_address_size);
    if (!message) {
        if (type == wire::EtherType::ipv4 || type == wire::EtherType::ipv6) {
            net_->receive(packet);
        }
        return;
    }
    // A neighbour that has a new LID needs a new path.
    if (const auto known = peers_.find(message->sender); known != peers_.end()) {
        std::optional<DatagramQp::Destination>& old = known->second.destination;
        if (old && (old->address.dlid ^ arrival.completion.slid) >> port.end().lmc != 0) {
            old.reset();
        }
    }
    learn(*message);
    if (message->is_request && has_address(message->target) && !is_unspecified(message->sender)) {
        const Discovery reply{false, message->target, message->sender, link_address()};
        const std::vector<uint8_t> bytes = reply.write(message->address);
        send_to_peer(message->sender, type, as_bytes(std::span{bytes}));
    }
}

} // namespace weft::kernel
