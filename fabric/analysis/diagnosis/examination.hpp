// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The state that the checks of a diagnosis share. Each check is in a file of its own.
#pragma once

#include "base/format.hpp"
#include "diagnosis/diagnosis.hpp"

namespace weft::telemetry {

/// The connected component of each port, indexed by the port's position in the reading.
using Parts = std::vector<uint32_t>;

class Examination {
  public:
    explicit Examination(const DiagnosisInput& given);

    [[nodiscard]] size_t position_of(const PortReading& port) const {
        return &port - now.ports.data();
    }
    /// If a cable was added during the reading, only one end was read; that port is its own peer.
    [[nodiscard]] const PortReading& peer_of(const PortReading& port) const {
        const PortReading* peer = now.find(port.peer);
        return *(peer != nullptr ? peer : &port);
    }
    [[nodiscard]] const Change& change_of(const PortReading& port) const {
        return changes[position_of(port)];
    }
    /// Whether findings name the link by this port: the switch's end, or else the lower PortId.
    [[nodiscard]] bool names_its_link(const PortReading& port) const {
        return std::pair{!now.is_on_switch(port.end), port.end} <
               std::pair{!now.is_on_switch(port.peer), port.peer};
    }
    /// Whether a switch has several links, all down and none flapping, and no working SM on it.
    [[nodiscard]] bool is_dead(uint32_t node) const;
    /// Such as "in 2.0 s".
    [[nodiscard]] std::string period_of(const Change& change) const {
        return input.is_saved ? "between the sweeps"
                              : weft::format("in {:.1f} s", change.seconds());
    }

    /// Adds a finding at the port, with its peer as the related port.
    void report(std::string_view kind, const PortReading& port, std::string message) {
        findings.push_back({std::string{kind},
                            now.name_of(port.end),
                            std::move(message),
                            {now.name_of(port.peer)}});
    }

    const DiagnosisInput& input;
    const Reading& now;
    std::vector<Change> changes;
    Parts cabled; ///< components connected by cables
    Parts joined; ///< components connected by links that are up
    Findings findings;
    bool has_found_starved_vl = false;
};

/// The highest bit error rate that the specification allows.
constexpr double worst_bit_error_rate = 1e-12;
/// A count of errors that is more than plugging a cable in causes. ibcheckerrs has the same.
constexpr uint64_t many_errors = 10;

inline double bit_error_rate(uint64_t errors, uint64_t words) {
    return static_cast<double>(errors) / std::max(32 * static_cast<double>(words), 1.0);
}

/// How many times the port's link went down or came up between the readings.
uint64_t transitions(const Change& change);

/// A mask of the VLs that had packets queued but no arbitration weight at either reading.
inline unsigned starved_vls(const Change& change) {
    return change.before.starved_vls | change.after.starved_vls;
}

void examine_links(Examination& examination);
void examine_addresses(Examination& examination);
void examine_cabling(Examination& examination);
void examine_managers(Examination& examination);
void examine_partitions(Examination& examination);
void examine_members(Examination& examination);
void examine_reach(Examination& examination);
void examine_losses(Examination& examination);
void examine_congestion(Examination& examination);
/// Reports VLs that nothing has used yet, unless one that is in use has been reported.
void examine_weights(Examination& examination);
/// Reports errors that are not growing, on the links that have no other finding.
void examine_history(Examination& examination);
/// Reports discards that may be mere side effects, but only if there is no other finding.
void examine_other_discards(Examination& examination);
/// Fills in what to do about each finding.
void advise(Examination& examination);

} // namespace weft::telemetry
