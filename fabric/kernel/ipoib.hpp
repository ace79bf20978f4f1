// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// IP over InfiniBand in datagram mode (RFC 4391). Each IP packet is one UD message, behind a header
// of four bytes.
//
// A port first joins its partition's broadcast group, whose record gives the link its Q_Key and
// MTU. A unicast packet then needs two answers: the neighbour's link address, by ARP, and a path to
// the GID in that address, from the SA. Each IP multicast address has a group of its own.
#pragma once

#include "kernel/interface.hpp"
#include "kernel/sa_client.hpp"

#include <deque>

namespace weft::kernel {

class Ipoib final : public Interface {
  public:
    Ipoib(Port& own, SaClient& sa) : Interface(own), sa_(sa) {}

    /// The MGID for an IP multicast address, or for ipv4_broadcast.
    [[nodiscard]] Gid mgid_of(Gid address) const;
    /// Null until the port has joined the broadcast group.
    [[nodiscard]] const wire::MemberRecord* broadcast_group() const;
    /// How many times in a row the SA has refused to let the port join that group.
    [[nodiscard]] unsigned refusals() const { return refusals_; }

    [[nodiscard]] LinkAddress link_address() const override;
    void send(std::span<const std::byte> packet) override;
    void device_removed() override;
    void port_changed(unsigned number, weft_event_type event) override;

  private:
    struct Datagram {
        wire::EtherType type;
        std::vector<std::byte> payload;
    };

    /// A unicast or multicast destination, and the packets that wait until it can be reached.
    struct Link {
        std::optional<DatagramQp::Destination> destination;
        Mtu mtu{};
        std::deque<Datagram> queue;
    };

    struct Peer : Link {
        LinkAddress address;
        Resolution resolution;
        std::optional<SaClient::Query> query;
    };

    struct Group : Link {
        bool is_send_only = false;
        std::optional<SaClient::Membership> membership;
    };

    void forget_link();
    void update() override;
    void solicit(const Discovery& request) override;
    void receive(const DatagramQp::Arrival& arrival);

    void transmit(Link& link, wire::EtherType type, std::span<const std::byte> payload);
    void open(Link& link, const DatagramQp::Destination& destination, Mtu mtu);
    void send_to_peer(Gid ip, wire::EtherType type, std::span<const std::byte> payload);
    void find_path(Peer& peer, const LinkAddress* address);

    // In ipoib_groups.cpp.
    void send_to_group(Gid ip, wire::EtherType type, std::span<const std::byte> payload);
    Group& join(Gid mgid, bool is_send_only);
    void note_join(Gid mgid, int error);
    void leave(const std::function<bool(Gid, const Group&)>& is_unwanted);
    void follow_hosts_groups();

    SaClient& sa_;
    std::map<Gid, Peer> peers_;   ///< by IP address
    std::map<Gid, Group> groups_; ///< by MGID
    unsigned refusals_ = 0;
    link::Time backoff_{};
    link::Timer retry_{[this] {
        leave([](Gid, const Group& group) { return !group.membership; });
        update();
    }};
    link::Timer expiry_{
        [this] { leave([](Gid, const Group& group) { return group.is_send_only; }); }};
};

} // namespace weft::kernel
