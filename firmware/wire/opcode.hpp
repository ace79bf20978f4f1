// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The BTH's opcode: a transport service in the top three bits and an operation in the rest. The
// table here says what each means and which headers follow the BTH.
#pragma once

#include "wire/types.hpp"

#include <array>

namespace weft::wire {

enum class Service : uint8_t { rc = 0, uc = 1, ud = 3, xrc = 5 };

enum class Operation : uint8_t {
    send_first = 0x00,
    send_middle = 0x01,
    send_last = 0x02,
    send_last_immediate = 0x03,
    send_only = 0x04,
    send_only_immediate = 0x05,
    write_first = 0x06,
    write_middle = 0x07,
    write_last = 0x08,
    write_last_immediate = 0x09,
    write_only = 0x0a,
    write_only_immediate = 0x0b,
    read_request = 0x0c,
    read_response_first = 0x0d,
    read_response_middle = 0x0e,
    read_response_last = 0x0f,
    read_response_only = 0x10,
    acknowledge = 0x11,
    atomic_acknowledge = 0x12,
    compare_swap = 0x13,
    fetch_add = 0x14,
    send_last_invalidate = 0x16,
    send_only_invalidate = 0x17,
    flush = 0x1c,
    atomic_write = 0x1d,
};

enum class Opcode : uint8_t {
    congestion_notification = 0x80, ///< a CNP, which belongs to no service and has no traits
    roce_congestion_notification = 0x81,
};

constexpr Opcode opcode(Service service, Operation operation) {
    return static_cast<Opcode>(raw(service) << 5 | raw(operation));
}
constexpr Service service_of(Opcode code) { return static_cast<Service>(raw(code) >> 5); }
constexpr Operation operation_of(Opcode code) { return static_cast<Operation>(raw(code) & 0x1f); }

/// What an opcode implies. An opcode with no trait at all is undefined.
enum Trait : uint16_t {
    starts_message = 1 << 0,
    ends_message = 1 << 1,
    is_send = 1 << 2,
    is_write = 1 << 3,
    is_response = 1 << 4,
    // The extension headers, in their order on the wire.
    has_deth = 1 << 5,
    has_xrceth = 1 << 6,
    has_feth = 1 << 7,
    has_reth = 1 << 8,
    has_atomic_eth = 1 << 9,
    has_aeth = 1 << 10,
    has_atomic_ack_eth = 1 << 11,
    has_immediate = 1 << 12,
    has_ieth = 1 << 13,
};

namespace detail {

constexpr unsigned reliable_traits(Operation operation) {
    constexpr unsigned only = starts_message | ends_message;
    switch (operation) {
        using enum Operation;
        // clang-format off
    case send_first:           return is_send | starts_message;
    case send_middle:          return is_send;
    case send_last:            return is_send | ends_message;
    case send_last_immediate:  return is_send | ends_message | has_immediate;
    case send_last_invalidate: return is_send | ends_message | has_ieth;
    case send_only:            return is_send | only;
    case send_only_immediate:  return is_send | only | has_immediate;
    case send_only_invalidate: return is_send | only | has_ieth;
    case write_first:          return is_write | starts_message | has_reth;
    case write_middle:         return is_write;
    case write_last:           return is_write | ends_message;
    case write_last_immediate: return is_write | ends_message | has_immediate;
    case write_only:           return is_write | only | has_reth;
    case write_only_immediate: return is_write | only | has_reth | has_immediate;
    case read_request:         return only | has_reth;
    case compare_swap:
    case fetch_add:            return only | has_atomic_eth;
    case flush:                return only | has_feth | has_reth;
    case atomic_write:         return only | has_reth;
    case read_response_first:  return is_response | starts_message | has_aeth;
    case read_response_middle: return is_response;
    case read_response_last:   return is_response | ends_message | has_aeth;
    case read_response_only:
    case acknowledge:          return is_response | only | has_aeth;
    case atomic_acknowledge:   return is_response | only | has_aeth | has_atomic_ack_eth;
        // clang-format on
    }
    return 0;
}

constexpr unsigned service_traits(Opcode code) {
    const Operation operation = operation_of(code);
    const unsigned traits = reliable_traits(operation);
    switch (service_of(code)) {
    case Service::rc:
        return traits;
    case Service::xrc:
        return traits == 0 || (traits & is_response) != 0 ? traits : traits | has_xrceth;
    case Service::uc:
        return operation <= Operation::write_only_immediate ? traits : 0;
    case Service::ud:
        return operation == Operation::send_only || operation == Operation::send_only_immediate
                   ? traits | has_deth
                   : 0;
    }
    return 0;
}

} // namespace detail

class Traits {
  public:
    constexpr Traits() = default;
    constexpr explicit Traits(unsigned bits) : bits_(static_cast<uint16_t>(bits)) {}
    /// Whether any of these traits holds.
    [[nodiscard]] constexpr bool operator()(unsigned traits) const { return (bits_ & traits) != 0; }
    [[nodiscard]] constexpr bool defined() const { return bits_ != 0; }

  private:
    uint16_t bits_ = 0;
};

template <class Function> constexpr auto table_by_opcode(Function function) {
    std::array<decltype(function(Opcode{})), 256> table{};
    for (unsigned code = 0; code < table.size(); ++code) {
        table[code] = function(static_cast<Opcode>(code));
    }
    return table;
}

inline constexpr auto opcode_traits =
    table_by_opcode([](Opcode code) { return Traits{detail::service_traits(code)}; });

constexpr Traits traits_of(Opcode code) { return opcode_traits[raw(code)]; }

} // namespace weft::wire
