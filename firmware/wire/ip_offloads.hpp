// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What an HCA does for IPoIB, so that the host need not touch each byte or make each packet: the
// checksums of TCP and UDP over IPv4, and the cutting of a long TCP segment into short ones. Each
// function takes a datagram's payload, which starts with IPoIB's four bytes (RFC 4391).
#pragma once

#include "wire/ethernet.hpp"

namespace weft::wire {

struct IpoibHeader : Layout<IpoibHeader, 4> {
    static constexpr Field<EtherType, 0, 16> type{};
};

/// It needs only the first four bytes.
bool carries_ipv4(std::span<const std::byte> datagram);

/// Fills in the IPv4 header's checksum, and that of TCP or UDP. Leaves anything else as it is.
void set_ip_checksums(std::span<std::byte> datagram);

/// False too for anything but a whole TCP or UDP packet over IPv4.
bool has_right_ip_checksums(std::span<const std::byte> datagram);

/// Whether these are the headers of IPoIB, IPv4 and TCP, and no more.
bool are_tcp_headers(std::span<const std::byte> headers);

/// Where a segment is in the long one that it was cut from.
struct Cut {
    uint32_t index;
    uint32_t offset;
    bool is_last;
};

/// Corrects a segment that has a copy of the long one's headers, checksums and all.
void finish_segment(std::span<std::byte> datagram, Cut cut);

} // namespace weft::wire
