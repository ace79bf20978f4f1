// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fault's description, and the parser for its syntax:
//
//     loss switch1:3 rate=1% opcode=ack at=2s for=500ms
#pragma once

#include "topology/topology.hpp"

#include <bitset>
#include <variant>
#include <weft/commands.h>
#include <weft/registers.h>

namespace weft::faults {

/// The limit for one fabric, counting faults that are over but have not been cleared.
constexpr size_t most_faults = 10'000;

enum class Kind : uint8_t {
    // Packet faults
    loss,
    duplicate,
    delay,
    bit_errors,
    black_hole,
    stall,
    slow,
    // Link and node faults
    link_down,
    flap,
    degrade,
    dead_switch,
    dead_manager,
    duplicate_lid,
    duplicate_guid,
    counters,
    // Faults of an HCA that a guest or a native host drives
    completion_error,
    cq_overrun,
    verb_error,
    fatal,
    hang,
    removal,
    pcie_correctable,
    pcie_fatal,
};

constexpr bool is_of_packets(Kind kind) { return kind <= Kind::slow; }
/// Whether the fault hits a work request. For these, qp= picks the QP and is no packet trigger.
constexpr bool is_of_work(Kind kind) {
    return kind == Kind::completion_error || kind == Kind::cq_overrun;
}

/// Whether the fault is an error on the HCA's PCIe link, which the VM's root port reports.
constexpr bool is_of_pcie(Kind kind) { return kind >= Kind::pcie_correctable; }

/// Whether the fault gives its target another port's address.
constexpr bool is_of_addresses(Kind kind) {
    return kind == Kind::duplicate_lid || kind == Kind::duplicate_guid;
}

/// As seen from the fault's target.
enum Direction : uint8_t { inward = 1, outward = 2, both_ways = 3 };

/// The packets that a fault hits, or waits for.
struct Match {
    Direction direction = both_ways;
    std::optional<uint32_t> qp;
    bool is_of_users = false; ///< match only user-space QPs, not the kernel's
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
    std::vector<fabric::PortId> ports; ///< the port that was named, or else all cabled ports
    bool names_a_port = false;
    Match match;
    bool is_hidden = false; ///< it is for someone to find, so nothing may tell of it

    link::Time at{};
    uint64_t after = 0; ///< packets that must pass first, counted from `at`
    /// If not 0, the fault starts just before this send request or verb call, counted from 1.
    uint64_t nth = 0;
    std::optional<link::Time> duration;
    uint64_t count = UINT64_MAX; ///< the fault ends after this many hits
    std::optional<uint64_t> seed;

    // Parameters. Each kind of fault uses only a few of them.
    double chance = 1; ///< probability per packet, or per bit
    link::Time time{}; ///< the delay, or how long a flapping link stays down
    link::Time up_time{};
    uint64_t bits_per_second = 0;
    link::Rates rates{.widths = 0, .speeds = 0};
    weft_wc_status status = WEFT_WC_SUCCESS;
    bool is_of_receives = false;
    weft_verb verb{};
    int error = 0; ///< an errno value
    std::vector<CounterValue> counters;
    fabric::PortId original; ///< the port whose address is duplicated
    Lid lid{};               ///< that port's, when the fault was added
};

/// Whether the fault waits for packets or requests, and so starts at a time that is not known.
inline bool has_trigger(const Fault& fault) {
    return fault.after != 0 || fault.nth != 0 || fault.match.qp || fault.match.is_of_users ||
           !fault.match.opcodes.all() || fault.match.vls != UINT16_MAX;
}

/// The parts of a lab that a fault can target.
struct Setting {
    const fabric::Topology& topology;
    std::vector<uint32_t> driven;         ///< the HCAs of guests and native hosts
    std::optional<uint32_t> manager_node; ///< where the lab's own subnet manager runs
    bool runs_hosts = true;               ///< false if they are the user's own
};

/// Throws std::invalid_argument.
Fault read_fault(std::span<const std::string> words, const Setting& setting);

/// What is left of a fault that has had `hits`, in words that start it from there. `time` is how
/// long it has yet to last if it `is_active`, and otherwise to wait.
std::string rest_of(const Fault& fault, bool is_active, link::Time time, uint64_t hits);

std::string_view name_of(Kind kind);
/// A usage line for each kind of fault, with its parameters.
std::string describe_kinds();

} // namespace weft::faults
