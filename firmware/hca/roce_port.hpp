// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What an HCA's port needs to carry the transport over Ethernet: its GID table, in which each entry
// is an IP address of the host's, and the headers that take the LRH's place.
#pragma once

#include "hca/addresses.hpp"
#include "hca/limits.hpp"
#include "link/port.hpp"

#include <weft/commands.h>

namespace weft::hca {

class RocePort {
  public:
    /// CNPs have their own priority, so that a pause of the data's priority does not delay them.
    static constexpr unsigned notification_priority = 6;

    explicit RocePort(const link::Port& port) : port_(port) {}
    RocePort(const RocePort&) = delete;
    RocePort& operator=(const RocePort&) = delete;
    ~RocePort() { port_.pauses().obey_only(link::Pauses::every_priority); }

    /// Sets the longest IP packet. Returns false if no frame is that long.
    bool set_mtu(unsigned mtu);
    /// The largest path MTU whose packets fit, whichever headers they have.
    [[nodiscard]] Mtu largest_path_mtu() const;
    /// Whether a sealed packet is short enough for this port to send or receive.
    [[nodiscard]] bool fits(const link::Packet& packet) const {
        return packet.size_on_wire() <= mtu_ + packet.ethernet.size_on_wire() + wire::fcs_size;
    }

    /// Returns false if the index or the VLAN is out of range.
    bool set_gid(const weft_set_gid& entry);

    /// The priority: the address's SL on a VLAN, otherwise the top three bits of its traffic class.
    [[nodiscard]] unsigned priority_of(const weft_address& to) const;

    /// Fills in all of a packet's headers that come before the BTH. The BTH must already be set.
    void address(link::Packet& packet, const weft_address& to) const;

    /// The address for sending a CNP to the sender of a received packet.
    [[nodiscard]] weft_address way_back(const link::Packet& packet) const;

    /// Whether frames for that address are for this port.
    [[nodiscard]] bool listens_to(Mac destination) const;
    /// Whether a RoCE packet is for this port, by its IP address and VLAN.
    [[nodiscard]] bool is_for_us(const link::Packet& packet) const;

  private:
    struct Entry {
        Gid gid;
        Mac mac{};
        uint16_t vlan = WEFT_NO_VLAN;
    };

    [[nodiscard]] const Entry* entry_for(const link::Packet& packet) const;

    /// What a frame has room for after two addresses and a type.
    static constexpr unsigned largest_mtu = wire::largest_frame - 14;

    const link::Port& port_;
    unsigned mtu_ = largest_mtu;
    std::array<Entry, limits::ethernet_gids> table_{};
};

/// The frame's VLAN ID; WEFT_NO_VLAN if it is untagged or only priority-tagged.
uint16_t vlan_of(const wire::Ethernet& header);

} // namespace weft::hca
