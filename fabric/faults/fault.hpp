// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fault as somebody has asked for it, and the words that they ask in:
//
//     loss switch1:3 rate=1% opcode=ack at=2s for=500ms
#pragma once

#include "topology/topology.hpp"

#include <bitset>
#include <variant>
#include <weft/commands.h>
#include <weft/registers.h>

namespace weft::faults {

/// In one fabric, with those that are over and have not been cleared.
constexpr size_t most_faults = 10'000;

enum class Kind : uint8_t {
    // Of packets
    loss,
    duplicate,
    delay,
    bit_errors,
    black_hole,
    stall,
    slow,
    // Of links and nodes
    link_down,
    flap,
    degrade,
    dead_switch,
    dead_manager,
    counters,
    // Of an HCA that a host drives
    completion_error,
    cq_overrun,
    verb_error,
    fatal,
    hang,
    removal,
};

constexpr bool is_of_packets(Kind kind) { return kind <= Kind::slow; }
/// It happens to one request of a QP, and so names the QP even if it watches no packet.
constexpr bool is_of_work(Kind kind) {
    return kind == Kind::completion_error || kind == Kind::cq_overrun;
}

/// As seen from the fault's target.
enum Direction : uint8_t { inward = 1, outward = 2, both_ways = 3 };

/// The packets that a fault hits, or waits for.
struct Match {
    Direction direction = both_ways;
    std::optional<uint32_t> qp;
    bool is_of_users = false; ///< only the QPs of programs count, and not the kernel's
    std::bitset<256> opcodes = ~std::bitset<256>{};
    uint16_t vls = UINT16_MAX; ///< a mask
};

struct CounterValue {
    std::variant<link::Counter, weft_counter, weft_device_counter> counter;
    uint64_t value;
};

struct Fault {
    Kind kind{};
    std::string text;
    std::vector<uint32_t> nodes;
    std::vector<fabric::PortId> ports; ///< the one that was named, or all that have cables
    Match match;

    link::Time at{};
    uint64_t after = 0; ///< packets that must pass first, counted from `at`
    /// Or else it starts just before this send request, or this call of its verb, counted from 1.
    uint64_t nth = 0;
    std::optional<link::Time> duration;
    uint64_t count = UINT64_MAX; ///< it ends after this many hits
    std::optional<uint64_t> seed;

    // Each kind has a few of these.
    double chance = 1; ///< for a packet, or for a bit
    link::Time time{}; ///< of a delay, or for which a flapping link is down
    link::Time up_time{};
    uint64_t bits_per_second = 0;
    link::Rates rates{.widths = 0, .speeds = 0};
    weft_wc_status status = WEFT_WC_SUCCESS;
    bool is_of_receives = false;
    weft_verb verb{};
    int error = 0; ///< an errno value
    std::vector<CounterValue> counters;
};

/// What a fault can be given to.
struct Setting {
    const fabric::Topology& topology;
    std::vector<uint32_t> driven;         ///< the HCAs that are in VMs
    std::optional<uint32_t> manager_node; ///< where the lab's own subnet manager runs
};

/// Throws std::invalid_argument.
Fault read_fault(std::span<const std::string> words, const Setting& setting);

std::string_view name_of(Kind kind);
/// A line for each kind, with the words that it takes.
std::string describe_kinds();

} // namespace weft::faults
