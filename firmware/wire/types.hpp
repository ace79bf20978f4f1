// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The numbers that name things in InfiniBand, each as a type of its own.
#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>

namespace weft {

template <class Enum> constexpr auto raw(Enum value) {
    return static_cast<std::underlying_type_t<Enum>>(value);
}

/// Burned into a node or port when it is made.
enum class Guid : uint64_t {};

/// A local identifier: the address that the subnet manager gives a port, and switches route by.
enum class Lid : uint16_t { none = 0, first_multicast = 0xc000, permissive = 0xffff };

constexpr bool is_multicast(Lid lid) {
    return lid >= Lid::first_multicast && lid != Lid::permissive;
}

/// A global identifier: a subnet's prefix, then a GUID.
struct Gid {
    uint64_t prefix = 0;
    uint64_t id = 0;
    friend constexpr auto operator<=>(const Gid&, const Gid&) = default;
};

/// A queue pair's number. QP0 carries subnet management and QP1 all other management.
enum class Qpn : uint32_t { smi = 0, gsi = 1, multicast = 0xffffff };

/// An L_Key or R_Key: the right to use a piece of memory.
enum class Key : uint32_t {};

/// Guards a datagram QP against senders that were not told its key.
enum class QKey : uint32_t { gsi = 0x80010000 };

/// A partition in the low 15 bits; the top bit marks a full member.
enum class PKey : uint16_t { limited_default = 0x7fff, full_default = 0xffff };

constexpr uint16_t partition_of(PKey key) { return raw(key) & 0x7fff; }
constexpr PKey as_limited(PKey key) { return PKey{partition_of(key)}; }
constexpr PKey as_full(PKey key) { return static_cast<PKey>(raw(key) | 0x8000); }

/// Two ports may talk when they name one partition and at least one is a full member.
constexpr bool may_talk(PKey a, PKey b) {
    return partition_of(a) != 0 && partition_of(a) == partition_of(b) &&
           (a == as_full(a) || b == as_full(b));
}

enum class Mtu : uint8_t { b256 = 1, b512, b1024, b2048, b4096 };

constexpr bool is_valid(Mtu mtu) { return mtu >= Mtu::b256 && mtu <= Mtu::b4096; }
constexpr unsigned log_bytes(Mtu mtu) { return 7U + raw(mtu); }
constexpr uint32_t bytes(Mtu mtu) { return 1U << log_bytes(mtu); }

/// Even an empty message takes a packet.
constexpr uint32_t packets_for(uint32_t length, Mtu mtu) {
    return length == 0 ? 1 : ((length - 1) >> log_bytes(mtu)) + 1;
}

constexpr uint32_t max_message = 1U << 31;

/// The VL of subnet management, which has no flow control.
constexpr unsigned management_vl = 15;

/// A packet sequence number. It has 24 bits and wraps, so PSNs have distances but no order.
enum class Psn : uint32_t {};

constexpr uint32_t mask24 = 0xffffff;

constexpr Psn operator+(Psn psn, uint32_t count) { return Psn{(raw(psn) + count) & mask24}; }
constexpr Psn operator-(Psn psn, uint32_t count) { return Psn{(raw(psn) - count) & mask24}; }

/// How many packets it takes to get from `earlier` to `later`.
constexpr uint32_t operator-(Psn later, Psn earlier) {
    return (raw(later) - raw(earlier)) & mask24;
}

/// The half of the number space before the expected PSN is the past; the rest is the future.
constexpr bool is_before(Psn psn, Psn expected) {
    return psn != expected && expected - psn <= (1U << 23);
}

} // namespace weft
