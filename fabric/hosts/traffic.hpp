// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The flows that have been asked of a fabric's hosts, in numbered jobs. An HCA has a driver only
// while a flow uses it, and a flow that has ended keeps nothing but its result.
#pragma once

#include "hosts/flow.hpp"
#include "hosts/path_sls.hpp"

#include <list>
#include <map>

namespace weft::hosts {

class Traffic {
  public:
    // For all the flows that are running.
    static constexpr size_t most_flows = 65536;
    static constexpr uint64_t most_memory = uint64_t{1} << 30;

    struct Host {
        hca::Adapter* adapter;
        unsigned port;
        std::string name;
        uint32_t place = 0; ///< by which Request::sls knows it
    };
    struct Request {
        std::vector<std::pair<Host, Host>> pairs;
        uint64_t bytes = UINT64_MAX;
        std::optional<uint32_t> message_size; ///< else 64 KiB, or less if the memory asks for it
        PathSls sls;
        PKey pkey = PKey::limited_default; ///< each host is whatever kind of member its table says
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

    // Call these between turns.

    /// Returns the job's number. Throws std::invalid_argument, having started nothing.
    unsigned start(const Request& request);
    /// Of one job, or of all. It forgets them too.
    std::vector<Result> stop(std::optional<unsigned> job);
    /// Before the HCA loses its power.
    void stop_using(const management::Node& adapter);
    [[nodiscard]] std::vector<Result> results(std::optional<unsigned> job);
    [[nodiscard]] size_t count_running(std::optional<unsigned> job);
    /// Frees what the flows that have ended still hold.
    void collect();

  private:
    struct Entry {
        Result result;
        std::array<std::shared_ptr<EmbeddedDriver>, 2> drivers;
        std::unique_ptr<Flow> flow; ///< until it has ended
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
