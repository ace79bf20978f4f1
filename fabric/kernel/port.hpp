// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One port of a native host: its tables, its address vectors, and the services that it has one of.
#pragma once

#include "kernel/ethernet.hpp"
#include "kernel/ipoib.hpp"

namespace weft::kernel {

class ConnectionManager;

class Port {
  public:
    Port(Device& owner, unsigned own_number, ConnectionManager& manager, hosts::MadLayers& layers);

    [[nodiscard]] const management::EndPort& end() const { return device.adapter.end_port(number); }
    [[nodiscard]] bool is_active() const {
        return device.adapter.port(number).state() == link::PortState::active;
    }

    [[nodiscard]] Interface& interface() const {
        return ipoib ? static_cast<Interface&>(*ipoib) : *ethernet;
    }

    /// The interface is in the partition that is first in the port's table.
    [[nodiscard]] PKey ip_partition() const { return as_full(end().pkeys[0]); }

    [[nodiscard]] unsigned gid_count() const {
        return ethernet ? hca::limits::ethernet_gids : management::EndPort::guid_capacity;
    }

    /// Zero for an empty entry.
    [[nodiscard]] Gid gid(unsigned index) const;
    [[nodiscard]] std::optional<uint8_t> index_of(Gid own) const;

    /// Nothing if the port lacks the path's source GID or P_Key, or a MAC address is not known yet.
    [[nodiscard]] std::optional<weft_address> address_of(const wire::PathRecord& path) const;
    [[nodiscard]] weft_address address_of(const wire::MemberRecord& group) const;
    /// For a reply to a datagram. Nothing if a MAC address is not known yet.
    [[nodiscard]] std::optional<weft_address> way_back(const DatagramQp::Arrival& arrival) const;

    Device& device;
    const unsigned number;
    ConnectionManager& cm;
    // An InfiniBand port has the first two, and an Ethernet port the third.
    std::unique_ptr<SaClient> sa;
    std::unique_ptr<Ipoib> ipoib;
    std::unique_ptr<Ethernet> ethernet;

  private:
    [[nodiscard]] bool make_global(weft_address& address, Gid source, Gid destination) const;
};

} // namespace weft::kernel
