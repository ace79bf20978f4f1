// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/observer.hpp"

#include "api/requests.hpp"
#include "telemetry/timeline.hpp"
#include "web/parameters.hpp"

#include <boost/container_hash/hash.hpp>

namespace weft::web {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

constexpr double seconds_of_history = 120;

} // namespace

std::string revision_of(const telemetry::Reading& reading) {
    size_t hash = 0;
    for (const telemetry::NodeReading& node : reading.nodes) {
        boost::hash_combine(hash, node.description);
    }
    for (const telemetry::PortReading& port : reading.ports) {
        boost::hash_combine(hash, std::tuple{port.peer.node, port.peer.port, port.state, port.lid,
                                             port.active.speeds, port.active.widths});
    }
    return std::format("{:016x}", hash);
}

Observer::Observer(lab::Lab lab)
    : lab_(std::move(lab)), latest_(read_fabric(lab_)), last_sample_(Clock::now()),
      revision_(revision_of(latest_)) {
    follow_timeline();
}

/// A very large fabric is read less often, so that reading takes at most a tenth of the time.
void Observer::look() {
    has_news_ |= follow_timeline();
    const Clock::time_point start = Clock::now();
    if (start - last_sample_ >= std::max<Clock::duration>(has_news_ ? 300ms : 1s, 10 * cost_)) {
        take_sample();
        last_sample_ = start;
        cost_ = Clock::now() - start;
        has_news_ = false;
    }
}

bool Observer::follow_timeline() {
    const json answer = ask_fabric(
        lab_, {{"command", "timeline"}, {"after", events_.empty() ? 0 : events_.back().first}});
    const std::scoped_lock lock{mutex_};
    for (const json& event : answer["events"]) {
        const uint64_t number = event["id"];
        events_.emplace_back(number, std::format("id: {}\nevent: {}\ndata: {}\n", number,
                                                 event["kind"].get<std::string>(),
                                                 json_response(event).body));
        if (events_.size() > telemetry::Timeline::capacity) {
            events_.pop_front();
        }
    }
    return !answer["events"].empty();
}

void Observer::take_sample() {
    telemetry::Reading reading = read_fabric(lab_);
    Sample sample{telemetry::Seconds{std::chrono::system_clock::now().time_since_epoch()}.count()};
    std::string rows;
    for (const telemetry::Change& change : changes_between(latest_, reading)) {
        if (change.before.counters == change.after.counters) {
            continue;
        }
        const Activity& port =
            sample.ports.emplace_back(change.after.end, change.transmit_bits(),
                                      change.receive_bits(), change.waiting(), change.errors());
        std::format_to(std::back_inserter(rows), "{}[{},{},{:.0f},{:.0f},{:.3g},{:.3g}]",
                       rows.empty() ? "" : ",", port.port.node, port.port.port, port.transmit_bits,
                       port.receive_bits, port.waiting, port.errors);
    }
    latest_ = std::move(reading);
    std::string revision = revision_of(latest_);

    const std::scoped_lock lock{mutex_};
    activity_ = std::format("event: activity\ndata: {{\"time\":{:.3f},\"ports\":[{}]}}\n\n",
                            sample.time, rows);
    revision_ = std::move(revision);
    ++samples_taken_;
    samples_.push_back(std::move(sample));
    while (samples_.front().time < samples_.back().time - seconds_of_history) {
        samples_.pop_front();
    }
}

std::function<std::string()> Observer::subscribe(uint64_t last_event, bool to_activity) const {
    // The first "fabric" comes at once, since a change may have come just before.
    return
        [this, last_event, to_activity, revision = std::string{}, sample = uint64_t{}]() mutable {
            const std::scoped_lock lock{mutex_};
            std::string text;
            for (auto event = std::ranges::upper_bound(events_, last_event, {},
                                                       &decltype(events_)::value_type::first);
                 event != events_.end(); ++event) {
                last_event = event->first;
                text += event->second;
            }
            if (std::exchange(revision, revision_) != revision_) {
                text += "event: fabric\ndata: {\"revision\":\"" + revision + "\"}\n\n";
            }
            if (std::exchange(sample, samples_taken_) != samples_taken_) {
                text += to_activity ? activity_ : ":\n\n"; // a comment finds a client that has gone
            }
            return text;
        };
}

json Observer::history_of(telemetry::PortId port) const {
    const std::scoped_lock lock{mutex_};
    json history = json::array();
    for (const auto& [time, ports] : samples_) {
        const auto found = std::ranges::lower_bound(ports, port, {}, &Activity::port);
        const Activity then = found != ports.end() && found->port == port ? *found : Activity{};
        history.push_back({{"time", time},
                           {"transmit_bits_per_second", then.transmit_bits},
                           {"receive_bits_per_second", then.receive_bits},
                           {"waiting", then.waiting},
                           {"errors_per_second", then.errors}});
    }
    return history;
}

} // namespace weft::web
