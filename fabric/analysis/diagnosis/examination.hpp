// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the parts of a diagnosis share. Each is in a file of its own.
#pragma once

#include "diagnosis/diagnosis.hpp"

#include <format>

namespace weft::telemetry {

/// For each port of a reading, by its position, the number of the part of the fabric that it is in.
using Parts = std::vector<uint32_t>;

class Examination {
  public:
    explicit Examination(const DiagnosisInput& given);

    [[nodiscard]] size_t position_of(const PortReading& port) const {
        return &port - now.ports.data();
    }
    /// A cable that came while the ports were being read has only one end, which is its own peer.
    [[nodiscard]] const PortReading& peer_of(const PortReading& port) const {
        const PortReading* peer = now.find(port.peer);
        return *(peer != nullptr ? peer : &port);
    }
    [[nodiscard]] const Change& change_of(const PortReading& port) const {
        return changes[position_of(port)];
    }
    /// A link goes by the name of its switch's end, or else of its first.
    [[nodiscard]] bool names_its_link(const PortReading& port) const {
        return std::pair{!now.is_on_switch(port.end), port.end} <
               std::pair{!now.is_on_switch(port.peer), port.peer};
    }
    /// A switch of several links, all down and none flapping, that no manager works on.
    [[nodiscard]] bool is_dead(uint32_t node) const;

    const DiagnosisInput& input;
    const Reading& now;
    std::vector<Change> changes;
    Parts cabled; ///< what cables join
    Parts joined; ///< what the links that are up join
    Findings findings;
};

/// How often its link has gone down or come up.
uint64_t transitions(const Change& change);

/// Those that had packets and no weight at either reading, as a mask.
inline unsigned starved_vls(const Change& change) {
    return change.before.starved_vls | change.after.starved_vls;
}

void examine_links(Examination& examination);
void examine_managers(Examination& examination);
void examine_partitions(Examination& examination);
void examine_reach(Examination& examination);
void examine_losses(Examination& examination);
void examine_congestion(Examination& examination);
/// For discards that may only be effects, if no cause has been found.
void examine_other_discards(Examination& examination);

} // namespace weft::telemetry
