// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/traffic.hpp"

#include "base/refusal.hpp"
#include "network/lockstep.hpp"

namespace weft::hosts {
namespace {

constexpr auto sender_of = [](const auto* entry) { return entry->result.from; };
constexpr auto receiver_of = [](const auto* entry) { return entry->result.to; };
constexpr auto is_running = [](const auto* entry) {
    return entry->result.state == Flow::State::running;
};

std::vector<Traffic::Result> results_of(const auto& entries) {
    std::vector<Traffic::Result> all(entries.size());
    std::ranges::transform(entries, all.begin(), [](const auto* entry) { return entry->result; });
    return all;
}

} // namespace

Traffic::Traffic(fabric::Fabric& fabric)
    : fabric_(fabric), endings_(fabric.shards().listen<Ended>([this](const Ended& news) {
          if (const auto found = entries_.find(news.number); found != entries_.end()) {
              retire(found->second, news.progress);
          }
      })) {}

FlowSettings Traffic::settings_for(const Request& request) const {
    constexpr uint32_t ahead = 256 << 10; // twice a VL's buffer, so that one flow can fill it
    if (request.pairs.empty() || running_ + request.pairs.size() > most_flows) {
        refuse("that makes {} flows, and there can be from 1 to {}",
               running_ + request.pairs.size(), most_flows);
    }
    FlowSettings settings{.bytes = request.bytes};
    settings.message_size = request.message_size.value_or(settings.message_size);
    if (settings.message_size == 0 || settings.message_size > FlowSettings::longest_message) {
        refuse("a message has from 1 to {} bytes", FlowSettings::longest_message);
    }
    settings.outstanding =
        std::clamp(ahead / settings.message_size, 2U, FlowSettings::most_outstanding);
    return settings;
}

std::vector<Endpoint> Traffic::endpoints_of(const Request& request) const {
    const auto name_of = [this](fabric::PortId end) {
        return fabric_.topology().name_of(end.node);
    };
    std::vector<Endpoint> ends =
        at_each(fabric_, request.hosts, &fabric::PortId::node, [&](fabric::PortId end) {
            if (fabric_.adapter(end.node).awaits_driver()) {
                refuse("{} has a VM or is native, so its traffic comes from its programs, such as "
                       "perftest",
                       name_of(end));
            }
            if (fabric_.port(end).state() != link::PortState::active) {
                refuse("{}'s port is not Active", name_of(end));
            }
            return Endpoint::of(fabric_, end, request.pkey);
        });
    for (const auto& [from, to] : request.pairs) {
        if (!ends[from].is_in_network_of(ends[to])) {
            refuse("{} and {} are not in one subnet, or on one Ethernet", name_of(ends[from].end),
                   name_of(ends[to].end));
        }
    }
    return ends;
}

unsigned Traffic::start(const Request& request) {
    const FlowSettings settings = settings_for(request);
    const std::vector<Endpoint> ends = endpoints_of(request);
    ++last_job_;
    Entries added;
    std::vector<std::shared_ptr<FlowCq>> cqs(ends.size());
    for (const auto& [from, to] : request.pairs) {
        added.push_back(&add_entry(
            {last_job_, ends[from].end.node, ends[to].end.node, request.sls.of(from, to)}, settings,
            cqs[from]));
    }
    connect(request, ends, added);
    return last_job_;
}

Traffic::Entry& Traffic::add_entry(Result result, const FlowSettings& settings,
                                   std::shared_ptr<FlowCq>& cq) {
    const Pattern& pattern = pattern_ ? *pattern_ : pattern_.emplace();
    Entry& entry = entries_[++last_flow_] = {result};
    ++running_;
    if (fabric_.is_here(result.from)) {
        if (!cq || !cq->has_room(settings)) {
            cq = std::make_shared<FlowCq>(driver_for(result.from));
        }
        entry.flow = std::make_unique<Flow>(
            cq, settings, pattern,
            [this, node = result.from, number = last_flow_](const Flow::Progress& progress) {
                fabric_.announce(node, Ended{number, progress});
            });
    }
    if (fabric_.is_here(result.to)) {
        entry.sink = std::make_unique<FlowSink>(driver_for(result.to), pattern);
    }
    return entry;
}

/// The receivers are connected before any sender hears of them, so that no packet comes too soon.
void Traffic::connect(const Request& request, const std::vector<Endpoint>& ends,
                      const Entries& added) {
    // An ACK timeout of 1 s, which outlasts the wait in a congested switch unless that discards.
    constexpr uint8_t timeout = 18;
    // Packets of earlier jobs may still be in flight.
    const Psn first_psn = Psn{} + (last_job_ * 0x9e3779);
    const auto path = [&](size_t from, size_t to, uint32_t remote_qpn) {
        return weft_qp_attr{.path = ends[from].way_to(ends[to], request.sls.of(from, to)),
                            .access = WEFT_ACCESS_REMOTE_WRITE,
                            .remote_qpn = remote_qpn,
                            .send_psn = raw(first_psn),
                            .recv_psn = raw(first_psn),
                            .mtu = raw(request.mtu),
                            .timeout = timeout,
                            .retry_count = 7};
    };
    const std::vector<uint32_t> senders =
        at_each(fabric_, added, sender_of, [](Entry* entry) { return entry->flow->qp.number; });
    const auto receivers = at_each(fabric_, added, receiver_of, [&](Entry* const& entry) {
        const size_t index = &entry - added.data();
        const auto [from, to] = request.pairs[index];
        entry->sink->driver->connect(entry->sink->qp, path(to, from, senders[index]));
        return std::pair{entry->sink->qp.number, entry->sink->key};
    });
    for (size_t index = 0; index < added.size(); ++index) {
        if (Flow* flow = added[index]->flow.get()) {
            const auto [from, to] = request.pairs[index];
            flow->driver->connect(flow->qp, path(from, to, receivers[index].first));
            flow->start(receivers[index].second);
        }
    }
}

std::shared_ptr<EmbeddedDriver> Traffic::driver_for(uint32_t node) {
    std::shared_ptr<EmbeddedDriver> driver = drivers_[node].lock();
    if (!driver) {
        drivers_[node] = driver = std::make_shared<EmbeddedDriver>(fabric_.adapter(node));
    }
    return driver;
}

void Traffic::retire(Entry& entry, Flow::Progress last) {
    if (!is_running(&entry)) {
        return;
    }
    entry.result.state = last.state;
    entry.result.bytes = last.bytes;
    entry.result.duration = last.duration;
    entry.verified = entry.sink ? entry.sink->verified : 0;
    entry.flow.reset();
    entry.sink.reset();
    --running_;
}

Traffic::Entries Traffic::entries_of(std::optional<unsigned> job) {
    Entries chosen;
    for (auto& [number, entry] : entries_) {
        if (!job || entry.result.job == job) {
            chosen.push_back(&entry);
        }
    }
    if (job && chosen.empty()) {
        refuse("there is no job {}", *job);
    }
    return chosen;
}

/// A flow is corrupt too if more has been acknowledged than has arrived.
void Traffic::bring_up_to_date(const Entries& entries) {
    fabric_.shards().synchronize();
    Entries running;
    std::ranges::copy_if(entries, std::back_inserter(running), is_running);
    const auto progress =
        at_each(fabric_, running, sender_of, [](Entry* entry) { return entry->flow->progress(); });
    for (size_t index = 0; index < running.size(); ++index) {
        running[index]->result.bytes = progress[index].bytes;
        running[index]->result.duration = progress[index].duration;
    }
    const std::vector<uint64_t> verified = at_each(fabric_, entries, receiver_of, [](Entry* entry) {
        return entry->sink ? entry->sink->verified : entry->verified;
    });
    for (size_t index = 0; index < entries.size(); ++index) {
        if (Result& result = entries[index]->result; verified[index] < result.bytes) {
            retire(*entries[index], {Flow::State::corrupt, 0, result.duration});
            result.state = Flow::State::corrupt;
            result.bytes = verified[index];
        }
    }
}

void Traffic::halt(const Entries& entries) {
    bring_up_to_date(entries);
    for (Entry* entry : entries) {
        retire(*entry, {Flow::State::stopped, entry->result.bytes, entry->result.duration});
    }
}

std::vector<Traffic::Result> Traffic::results(std::optional<unsigned> job) {
    const Entries chosen = entries_of(job);
    bring_up_to_date(chosen);
    return results_of(chosen);
}

size_t Traffic::count_running(std::optional<unsigned> job) {
    return std::ranges::count_if(entries_of(job), is_running);
}

std::vector<Traffic::Result> Traffic::stop(std::optional<unsigned> job) {
    const Entries chosen = entries_of(job);
    halt(chosen);
    std::vector<Result> all = results_of(chosen);
    std::erase_if(entries_,
                  [=](const auto& each) { return !job || each.second.result.job == job; });
    return all;
}

void Traffic::stop_using(const std::set<uint32_t>& nodes) {
    Entries chosen = entries_of({});
    std::erase_if(chosen, [&](const Entry* entry) {
        return !is_running(entry) ||
               (!nodes.contains(entry->result.from) && !nodes.contains(entry->result.to));
    });
    if (!chosen.empty()) {
        halt(chosen);
    }
}

} // namespace weft::hosts
