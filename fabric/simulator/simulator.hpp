// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs a workload in virtual time, on a fabric that a subnet manager has configured and left. The
// firmware is the same that guests use, but every cable and node now adds its delay.
#pragma once

#include "faults/faults.hpp"
#include "simulator/latencies.hpp"
#include "simulator/workload.hpp"

namespace weft::simulator {

class Simulator {
  public:
    struct Settings {
        std::vector<uint32_t> hosts; ///< HCAs, by rank
        PKey pkey = PKey::limited_default;
        hosts::PathSls sls; ///< by rank
        Demand demand;
        std::vector<faults::Fault> faults;
        uint64_t fault_seed = 0;
        Time switch_delay{200};
        Time adapter_delay{300}; ///< each way, between memory and the cable
        Time limit = std::chrono::minutes{10};
    };

    /// Nothing else may run the fabric's scheduler afterwards. Throws std::invalid_argument.
    Simulator(fabric::Fabric& fabric, Settings settings);

    /// Returns false when the workload is over, can go no further, or has run out of time.
    bool advance(unsigned steps);

    /// Since the workload's start, which is also when the ports' counters were cleared.
    [[nodiscard]] Time now() const { return is_cut_short_ ? limit_ : cluster_.now(); }
    [[nodiscard]] const Workload& workload() const { return *workload_; }
    [[nodiscard]] const Latencies& latencies() const { return latencies_; }
    [[nodiscard]] Cluster& cluster() { return cluster_; }

  private:
    void stand_in_for_manager() const;
    void give_times(const Settings& settings) const;
    void start_measuring();

    fabric::Fabric& fabric_;
    Cluster cluster_;
    Time limit_;
    bool is_cut_short_ = false;
    Latencies latencies_;
    std::deque<Latencies::Probe> probes_;
    std::unique_ptr<Workload> workload_;
    faults::Faults faults_{fabric_};
};

} // namespace weft::simulator
