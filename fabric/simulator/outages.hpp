// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Routes for the states that a scenario's faults can put the fabric in. OpenSM cannot run in
// simulated time, so it is shown each state beforehand, and its tables are kept.
#pragma once

#include "faults/fault.hpp"
#include "network/fabric.hpp"

#include <map>

namespace weft::simulator {

/// The cables that are down, as sorted indexes in the topology.
using Outage = std::vector<uint32_t>;

class Outages {
  public:
    using Tables =
        std::vector<std::pair<uint32_t, switching::LinearTable>>; ///< of this rank's switches

    static constexpr size_t most = 256;

    /// Throws std::invalid_argument if there could be more than `most`.
    Outages(fabric::Fabric& fabric, const std::vector<faults::Fault>& faults);

    /// The first is that of no fault.
    [[nodiscard]] size_t size() const { return foreseen_.size(); }
    /// Pulls out that outage's cables, and puts back any others.
    void show(size_t index);
    /// Keeps the switches' tables as those of the outage that is shown.
    void keep_routes();

    [[nodiscard]] Outage present() const;
    /// Null if that outage was not foreseen.
    [[nodiscard]] const Tables* routes_for(const Outage& outage) const;

  private:
    void foresee(const Outage& outage);
    [[nodiscard]] bool is_up(uint32_t cable) const;

    fabric::Fabric& fabric_;
    std::vector<Outage> foreseen_{{}};
    std::vector<uint32_t> at_risk_; ///< all of their cables
    Outage shown_;
    std::map<Outage, Tables> routes_;
};

} // namespace weft::simulator
