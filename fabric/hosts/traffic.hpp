// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Generated traffic: flows between hosts with no VM, in numbered jobs. An HCA has an embedded
// driver only while a flow uses it, and a flow that has ended keeps nothing but its result.
#pragma once

#include "hosts/flow.hpp"
#include "hosts/path_sls.hpp"

#include <list>
#include <map>

namespace weft::hosts {

class Traffic {
  public:
    // Limits on all the running flows together.
    static constexpr size_t most_flows = 65536;
    static constexpr uint64_t most_memory = uint64_t{1} << 30;

    struct Host {
        hca::Adapter* adapter;
        unsigned port;
        std::string name;
        uint32_t place = 0; ///< the host's index in Request::sls
    };
    struct Request {
        std::vector<std::pair<Host, Host>> pairs;
        uint64_t bytes = UINT64_MAX;
        std::optional<uint32_t> message_size; ///< default 64 KiB, or less to fit most_memory
        PathSls sls;
        PKey pkey = PKey::limited_default; ///< each host's table decides if it is a full member
        Mtu mtu = Mtu::b4096;
    };
    struct Result {
        unsigned job;
        std::string from;
        std::string to;
        uint8_t sl;
        Flow::State state = Flow::State::running;
        uint64_t bytes = 0;
        link::Time duration{};
    };

    // Call these between scheduler turns.

    /// Returns the job's number. Throws std::invalid_argument, having started nothing.
    unsigned start(const Request& request);
    /// Stops one job, or all jobs, and returns and forgets their results.
    std::vector<Result> stop(std::optional<unsigned> job);
    /// Stops the flows that use the HCA. Call it before the HCA loses power.
    void stop_using(const management::Node& adapter);
    [[nodiscard]] std::vector<Result> results(std::optional<unsigned> job);
    [[nodiscard]] size_t count_running(std::optional<unsigned> job);
    /// Frees what the flows that have ended still hold.
    void collect();

  private:
    struct Entry {
        Result result;
        std::array<std::shared_ptr<EmbeddedDriver>, 2> drivers;
        std::unique_ptr<Flow> flow; ///< null once the flow has ended
        uint64_t memory = 0;
    };

    [[nodiscard]] FlowSettings settings_for(const Request& request) const;
    std::shared_ptr<EmbeddedDriver> driver_for(hca::Adapter& adapter);
    void check_job(std::optional<unsigned> job) const;
    void retire(Entry& entry);

    std::optional<Buffer> pattern_;
    std::map<hca::Adapter*, std::weak_ptr<EmbeddedDriver>> drivers_;
    std::list<Entry> entries_;
    size_t running_ = 0;
    uint64_t memory_ = 0;
    unsigned last_job_ = 0;
};

} // namespace weft::hosts
