// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Generated traffic: flows between hosts with no VM, in numbered jobs. An HCA has an embedded
// driver only while a flow uses it, and a flow that has ended keeps nothing but its result. Call
// every method between turns, in lockstep.
#pragma once

#include "hosts/endpoint.hpp"
#include "hosts/flow.hpp"
#include "hosts/path_sls.hpp"

#include <map>
#include <set>

namespace weft::hosts {

class Traffic {
  public:
    /// Of those that are running.
    static constexpr size_t most_flows = 65536;

    struct Request {
        std::vector<fabric::PortId> hosts;
        std::vector<std::pair<size_t, size_t>> pairs; ///< indexes in `hosts`, as in `sls`
        uint64_t bytes = UINT64_MAX;
        std::optional<uint32_t> message_size; ///< default 64 KiB
        PathSls sls;
        PKey pkey = PKey::limited_default; ///< each host's table decides if it is a full member
        Mtu mtu = Mtu::b4096;
    };
    struct Result {
        unsigned job;
        uint32_t from; ///< nodes
        uint32_t to;
        uint8_t sl;
        Flow::State state = Flow::State::running;
        uint64_t bytes = 0; ///< that have arrived, been verified and been acknowledged
        link::Time duration{};
    };

    explicit Traffic(fabric::Fabric& fabric);

    /// Returns the job's number. Throws std::invalid_argument, having started nothing.
    unsigned start(const Request& request);
    /// Stops one job, or all jobs, and returns and forgets their results.
    std::vector<Result> stop(std::optional<unsigned> job);
    /// Stops the flows that use those HCAs. Call it before they lose power.
    void stop_using(const std::set<uint32_t>& nodes);
    [[nodiscard]] std::vector<Result> results(std::optional<unsigned> job);
    [[nodiscard]] size_t count_running(std::optional<unsigned> job);

  private:
    struct Entry {
        Result result;
        // Each is null if its HCA is on another rank, or the flow has ended.
        std::unique_ptr<Flow> flow;
        std::unique_ptr<FlowSink> sink;
        uint64_t verified = 0; ///< by the sink, once that has gone
    };
    using Entries = std::vector<Entry*>;

    /// The news that a flow has ended by itself.
    struct Ended {
        uint64_t number = 0;
        Flow::Progress progress;
    };

    [[nodiscard]] FlowSettings settings_for(const Request& request) const;
    [[nodiscard]] std::vector<Endpoint> endpoints_of(const Request& request) const;
    /// `cq` is the last that the job has made at the sender, if any.
    Entry& add_entry(Result result, const FlowSettings& settings, std::shared_ptr<FlowCq>& cq);
    void connect(const Request& request, const std::vector<Endpoint>& ends, const Entries& added);
    std::shared_ptr<EmbeddedDriver> driver_for(uint32_t node);
    [[nodiscard]] Entries entries_of(std::optional<unsigned> job);
    void bring_up_to_date(const Entries& entries);
    void retire(Entry& entry, Flow::Progress last);
    void halt(const Entries& entries);

    fabric::Fabric& fabric_;
    std::optional<Pattern> pattern_;
    std::map<uint32_t, std::weak_ptr<EmbeddedDriver>> drivers_; ///< by node
    std::map<uint64_t, Entry> entries_;                         ///< by number
    uint64_t last_flow_ = 0;
    size_t running_ = 0;
    unsigned last_job_ = 0;
    fabric::Subscription endings_;
};

} // namespace weft::hosts
