// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The ports' rates, sampled about once a second while any client is reading GET events.
#pragma once

#include "api/telemetry.hpp"
#include "supervisor/event_loop.hpp"
#include "telemetry/reading.hpp"

#include <deque>

namespace weft::lab {

class Supervisor;

class PortActivity {
  public:
    explicit PortActivity(Supervisor& lab) : lab_(lab) {}

    /// Sampling continues while any returned handle exists. revision() is valid once this returns.
    Task<std::shared_ptr<void>> subscribe();

    /// The revision_of() the last sample.
    [[nodiscard]] const std::string& revision() const { return revision_; }
    [[nodiscard]] uint64_t samples_taken() const { return samples_taken_; }
    /// The last api::Activity, in JSON.
    [[nodiscard]] const std::string& latest() const { return latest_; }
    /// The port's rates over the last two minutes.
    [[nodiscard]] std::vector<api::PortSample> history_of(fabric::PortId port) const;

  private:
    Task<> keep_sampling(std::shared_ptr<const telemetry::Reading> before);

    Supervisor& lab_;
    std::weak_ptr<void> subscription_;
    bool is_sampling_ = false;
    std::deque<api::Activity> samples_;
    std::string latest_;
    std::string revision_;
    uint64_t samples_taken_ = 0;
};

} // namespace weft::lab
