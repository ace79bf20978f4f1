// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the kernel's part in the fabric needs of a native host's real IP stack. An IP address is a
// Gid here, and an IPv4 address is written ::ffff:a.b.c.d.
#pragma once

#include "wire/ethernet.hpp"

#include <optional>
#include <vector>

namespace weft::kernel {

constexpr Gid ipv4_broadcast = gid_of_ipv4(UINT32_MAX);

constexpr bool is_ip_multicast(Gid address) {
    return is_ipv4(address) ? (address.id >> 28 & 0xf) == 0xe : address.prefix >> 56 == 0xff;
}

constexpr bool is_unspecified(Gid address) { return address == Gid{} || address == gid_of_ipv4(0); }

constexpr bool is_loopback(Gid address) {
    return is_ipv4(address) ? (address.id >> 24 & 0xff) == 127 : address == Gid{0, 1};
}

class IpStack {
  public:
    struct Route {
        enum Kind : uint8_t { unicast, local, broadcast };
        Kind kind = unicast;
        unsigned interface = 0; ///< its index; for a local address, that of the one that has it
        Gid source;
        Gid next_hop;
    };

    virtual ~IpStack() = default;
    /// An `interface` of 0 allows any.
    virtual std::optional<Route> route(Gid destination, unsigned interface) = 0;
};

/// The IP stack's end of an interface.
class NetDevice {
  public:
    struct Settings {
        unsigned index = 0;
        bool is_up = false;
        unsigned mtu = 0;
        std::vector<Gid> addresses;
        std::vector<Gid> groups; ///< the multicast addresses that the host listens to

        bool operator==(const Settings&) const = default;
    };

    virtual ~NetDevice() = default;
    /// Takes an IP packet from IPoIB, or a frame from Ethernet.
    virtual void receive(std::span<const std::byte> packet) = 0;
    /// The interface may have room to send again.
    virtual void resume() = 0;
    virtual void set_carrier(bool is_on) = 0;
    virtual void set_mtu(unsigned mtu) = 0;
};

} // namespace weft::kernel
