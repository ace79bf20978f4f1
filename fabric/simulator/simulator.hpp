// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs jobs in virtual time, on a fabric that a subnet manager has configured and left. The
// firmware is the same that guests use, but every cable and node now adds its delay.
#pragma once

#include "faults/faults.hpp"
#include "simulator/job_run.hpp"
#include "simulator/latencies.hpp"
#include "simulator/lookout.hpp"
#include "simulator/outages.hpp"

namespace weft::simulator {

class Simulator {
  public:
    struct Settings {
        std::vector<uint32_t> hcas; ///< those that the jobs' places count
        PKey pkey = PKey::limited_default;
        hosts::PathSls sls;
        std::vector<workload::Job> jobs;
        std::vector<faults::Fault> faults;
        uint64_t fault_seed = 0;
        const Outages* outages = nullptr; ///< with none, nothing reroutes
        Time reroute_delay{};
        Time switch_delay{200};
        Time adapter_delay{300}; ///< each way, between memory and the cable
        Time adding_delay{750};
        Time limit = std::chrono::minutes{10};
        bool is_quick = false;
    };

    /// Nothing else may run the fabric afterwards. All of this runs in lockstep. Throws
    /// std::invalid_argument.
    Simulator(fabric::Fabric& fabric, Settings settings);

    /// Returns false when the jobs are over, can go no further, or have run out of time.
    bool advance(unsigned steps);

    /// Since the jobs' start, which is also when the ports' counters were cleared.
    [[nodiscard]] Time now() const { return cluster_.now(); }
    [[nodiscard]] const std::deque<JobRun>& runs() const { return runs_; }
    [[nodiscard]] const Paths& paths() const { return transfers_.paths; }
    [[nodiscard]] Latencies latencies() const;
    [[nodiscard]] Cluster& cluster() { return cluster_; }
    [[nodiscard]] bool is_quick() const { return transfers_.fast_forward.has_value(); }
    /// Why every packet is sent although the quick mode was asked for; empty otherwise.
    [[nodiscard]] std::string_view reason_to_be_exact() const { return reason_to_be_exact_; }

    /// Gives the switches the routes that they had at that time. Returns whether that changed any.
    bool load_routes_of(Time time);

  private:
    void stand_in_for_manager() const;
    void give_times() const;
    void start_measuring();
    [[nodiscard]] bool do_faults_watch_packets() const;
    void look_ahead();
    void become_quick();
    void react_to_links();
    void reroute(Time time, const Outage& seen);
    void start_afresh();

    fabric::Fabric& fabric_;
    Settings settings_;
    Cluster cluster_;
    std::deque<Latencies::Probe> probes_;
    std::deque<Lookout> lookouts_;
    Transfers transfers_;
    std::deque<JobRun> runs_;
    Outage avoided_; ///< by the latest routes
    std::map<Time, const Outages::Tables*> reroutes_;
    const Outages::Tables* loaded_ = nullptr;
    std::string_view reason_to_be_exact_;
    link::Task reactor_{[this] { react_to_links(); }};
    fabric::Subscription link_news_;
    faults::Faults faults_{fabric_};
};

} // namespace weft::simulator
