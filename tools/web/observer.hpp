// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads a lab's ports about once a second, and its timeline more often, on behalf of all clients.
#pragma once

#include "supervisor/readings.hpp"

#include <deque>
#include <mutex>
#include <nlohmann/json_fwd.hpp>

namespace weft::web {

/// It changes when anything does that the map shows, but for activity.
std::string revision_of(const telemetry::Reading& reading);

class Observer {
  public:
    explicit Observer(lab::Lab lab);

    /// Call it several times a second, from one thread. Throws once the lab has ended.
    void look();

    /// Gives, at each call, the server-sent events that have come since the last.
    [[nodiscard]] std::function<std::string()> subscribe(uint64_t last_event,
                                                         bool to_activity) const;
    /// Its last two minutes.
    [[nodiscard]] nlohmann::json history_of(telemetry::PortId port) const;

  private:
    using Clock = std::chrono::steady_clock;

    struct Activity {
        telemetry::PortId port;
        float transmit_bits;
        float receive_bits;
        float waiting;
        float errors;
    };
    struct Sample {
        double time;
        std::vector<Activity> ports; ///< in order, and only those that were not idle
    };

    bool follow_timeline();
    void take_sample();

    lab::Lab lab_;
    telemetry::Reading latest_;
    Clock::time_point last_sample_;
    Clock::duration cost_{}; ///< of a sample
    bool has_news_ = false;

    mutable std::mutex mutex_; ///< for all below
    std::deque<std::pair<uint64_t, std::string>> events_;
    std::deque<Sample> samples_;
    std::string activity_;
    uint64_t samples_taken_ = 0;
    std::string revision_;
};

} // namespace weft::web
