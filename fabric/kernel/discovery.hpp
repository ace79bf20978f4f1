// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The messages that find an IP neighbour's link address: ARP for IPv4, and neighbour discovery for
// IPv6. They are the same on IPoIB and on Ethernet but for the link address, of 20 or 6 bytes.
#pragma once

#include "kernel/ip_stack.hpp"

namespace weft::kernel {

using LinkAddress = std::vector<uint8_t>;

constexpr size_t mac_size = 6;
/// A byte of flags, a QP number, and a port's GID.
constexpr size_t ipoib_address_size = 20;

struct Discovery {
    bool is_request = false;
    Gid sender;
    Gid target;          ///< the address that is sought, or whom a reply is for
    LinkAddress address; ///< the sender's; empty if the message has none

    /// Nothing if the packet is not such a message.
    static std::optional<Discovery> read(wire::EtherType type, std::span<const std::byte> packet,
                                         size_t address_size);

    [[nodiscard]] wire::EtherType type() const {
        return is_ipv4(target) ? wire::EtherType::arp : wire::EtherType::ipv6;
    }

    /// The IP address that it is sent to.
    [[nodiscard]] Gid destination() const;
    /// An ARP reply repeats the asker's link address.
    [[nodiscard]] std::vector<uint8_t> write(LinkAddress of_target = {}) const;
};

/// The IPv6 group whose members include whoever has this address.
constexpr Gid solicited_node_group(Gid address) {
    return {0xff02'0000'0000'0000, 0x1'ff00'0000 | (address.id & 0xff'ffff)};
}

} // namespace weft::kernel
