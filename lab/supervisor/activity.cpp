// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/activity.hpp"

#include "supervisor/readings.hpp"
#include "supervisor/reports.hpp"

namespace weft::lab {

Task<std::shared_ptr<void>> PortActivity::subscribe() {
    const auto reading = std::make_shared<const telemetry::Reading>(co_await read_fabric(lab_));
    revision_ = revision_of(*reading);
    const std::shared_ptr<void> subscription =
        subscription_.expired() ? std::make_shared<int>() : subscription_.lock();
    subscription_ = subscription;
    if (!std::exchange(is_sampling_, true)) {
        lab_.loop.start(keep_sampling(reading));
    }
    co_return subscription;
}

/// Samples every second, or after 300 ms if the timeline has a new event. A very large fabric is
/// sampled less often, so that sampling takes at most a tenth of the time. One slow sample alone
/// means only that the fabric was held up.
Task<> PortActivity::keep_sampling(std::shared_ptr<const telemetry::Reading> before) {
    using namespace std::chrono_literals;
    constexpr double seconds_of_history = 120;
    const auto last_event = [this] { return lab_.timeline.empty() ? 0 : lab_.timeline.back().id; };
    for (Duration cost{}, earlier_cost{}; !subscription_.expired();) {
        const uint64_t seen = last_event();
        co_await sleep_for(std::max<Duration>(300ms, 9 * std::min(cost, earlier_cost)));
        co_await lab_.loop.until([&] { return last_event() != seen; }, 700ms);
        const auto start = std::chrono::steady_clock::now();
        try {
            const auto after =
                std::make_shared<const telemetry::Reading>(co_await read_fabric(lab_));
            auto compare = [before, after] { return sample_between(*before, *after); };
            Sample sample = co_await lab_.loop.offload(std::move(compare));
            before = after;
            revision_ = std::move(sample.revision);
            latest_ = std::move(sample.json);
            samples_.push_back(std::move(sample.activity));
        } catch (const Failure&) { // the fabric may recover; if not, the clients will leave
            continue;
        }
        while (samples_.front().time < samples_.back().time - seconds_of_history) {
            samples_.pop_front();
        }
        ++samples_taken_;
        earlier_cost = std::exchange(cost, std::chrono::steady_clock::now() - start);
        lab_.loop.notify();
    }
    samples_.clear();
    is_sampling_ = false;
}

std::vector<api::PortSample> PortActivity::history_of(fabric::PortId port) const {
    const auto port_of = [](const auto& row) { return fabric::PortId{get<0>(row), get<1>(row)}; };
    std::vector<api::PortSample> history;
    for (const auto& [time, rows] : samples_) {
        history.push_back({time});
        if (const auto row = std::ranges::lower_bound(rows, port, {}, port_of);
            row != rows.end() && port_of(*row) == port) {
            history.back().base = {get<2>(*row), get<3>(*row), get<4>(*row), get<5>(*row)};
        }
    }
    return history;
}

} // namespace weft::lab
