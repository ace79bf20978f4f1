// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adding and clearing faults, and drills.
#include "faults/drill.hpp"
#include "supervisor/operations.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/readings.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/scope/defer.hpp>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

/// Replies only after the guests and the OpenSMs have acted on the change.
template <class Request> Task<typename Request::Reply> change_faults(Call& call, Request request) {
    auto reply = co_await call.lab.fabric.ask(std::move(request));
    co_await call.lab.settle();
    co_return reply;
}

/// Brings about the faults that a Drill has chosen.
class DrillRun {
  public:
    DrillRun(Call& call, const fabric::Topology& topology, faults::Drill& drill,
             const api::AddFaults& request)
        : call_(call), topology_(topology), drill_(drill), request_(request) {}

    Task<api::Faults> run() {
        co_await add(drill_.first);
        co_await wait_for_manager();
        if (drill_.needs_way()) {
            co_await add(co_await place_on_ways());
            co_await send_round_the_ring();
        }
        // The manager must have seen to the rest before any of these stops it.
        for (const std::string& fault : drill_.last) {
            co_await wait_for_manager();
            co_await add(api::Texts(1, fault));
        }
        co_return added_;
    }

  private:
    Task<> add(api::Texts faults) {
        for (const std::string& words : faults) {
            api::AddFaults one{api::Texts(1, words), {}, request_.seed, request_.hidden};
            const api::Faults added = co_await change_faults(call_, std::move(one));
            added_.faults.push_back(added.faults.front());
            has_changed_ = true;
        }
    }

    /// Another fault may keep it from ever finishing, so this gives up in silence.
    Task<> wait_for_manager() {
        if (std::exchange(has_changed_, false) && call_.lab.plan.is_managed) {
            co_await wait_for_routes(call_, 10s);
        }
    }

    /// Takes out of the ring the HCAs that the first cannot reach, as in another subnet.
    Task<> close_ring() {
        const fabric::Routes routes = co_await read_routes(call_.lab);
        const auto port_of = [&](uint32_t node) {
            return fabric::PortId{node, topology_.first_cabled_port(node)};
        };
        const auto way_between = [&](uint32_t from, uint32_t to) {
            fabric::Routes::Path path;
            faults::Drill::Way way;
            if (routes.trace(port_of(from), port_of(to), routes.port(port_of(to)).address.lid,
                             path)) {
                for (const fabric::Routes::Hop& hop : path) {
                    way.push_back(routes.port(hop.out).peer.value_or(hop.out));
                }
            }
            return way;
        };
        std::vector<uint32_t>& ring = drill_.ring;
        while (ring.size() > 1 &&
               way_between(ring[ring.size() - 1], ring[ring.size() - 2]).empty()) {
            ring.pop_back();
        }
        std::erase_if(ring, [&, last = ring.empty() ? 0 : ring.back()](uint32_t node) {
            return node != last && way_between(last, node).empty();
        });
        for (size_t index = 0; ring.size() > 1 && index < ring.size(); ++index) {
            ways_.push_back(way_between(ring[index], ring[(index + 1) % ring.size()]));
        }
    }

    Task<api::Texts> place_on_ways() {
        co_await close_ring();
        const bool is_adaptive =
            !(co_await call_.lab.fabric.ask(api::SetAdaptiveRouting{})).service_levels.empty();
        api::Texts faults;
        for (faults::Drill::Way& way : ways_) {
            if (is_adaptive && way.size() > 2) { // only its first and last cables are sure
                way.erase(way.begin() + 1, way.end() - 1);
            }
            if (auto words = drill_.needs_way() ? drill_.place_on(way) : std::nullopt) {
                faults.push_back(std::move(*words));
            }
        }
        co_return faults;
    }

    /// Every HCA sends a little, so that the faults leave marks in the counters, and the traffic
    /// does not point at them. A switch discards what has been stuck for a second.
    Task<> send_round_the_ring() {
        if (ways_.empty()) {
            co_return;
        }
        api::StartTraffic burst{.pattern = "ring", .nodes = api::Texts{}, .bytes = "256K"};
        for (const uint32_t node : drill_.ring) {
            burst.nodes->push_back(topology_.name_of(node));
        }
        const unsigned job = (co_await start_traffic(call_, std::move(burst))).job;
        const boost::scope::defer_guard stop{[&] { call_.lab.fabric.tell(api::StopTraffic{job}); }};
        co_await sleep_for(600ms + (drill_.ring.size() * 1ms));
    }

    Call& call_;
    const fabric::Topology& topology_;
    faults::Drill& drill_;
    const api::AddFaults& request_;
    std::vector<faults::Drill::Way> ways_;
    api::Faults added_;
    bool has_changed_ = false;
};

Task<api::Faults> add_faults(Call& call, api::AddFaults request) {
    const api::Texts words = split(boost::join(request.fault.value_or(api::Texts{}), " "), " ");
    if (request.scenario || words.empty() || !same_letters(words.front(), "random")) {
        co_return co_await change_faults(call, std::move(request));
    }
    co_await uninterrupted();
    Supervisor& lab = call.lab;
    faults::Drill::Terms terms = faults::Drill::read_terms(words);
    request.seed = request.seed.value_or(terms.seed);
    for (const fabric::Host& host : lab.plan.hosts) {
        terms.driven.insert(host.adapters.begin(), host.adapters.end());
    }
    terms.may_kill_manager =
        !lab.managers.empty() && lab.managers.front().state() == api::ManagerState::running;
    const fabric::Topology topology = co_await read_topology(lab);
    const telemetry::Reading reading = co_await read_fabric(lab);
    faults::Drill drill{topology, reading, terms};
    DrillRun run{call, topology, drill, request};
    const api::Faults added = co_await run.run();
    if (added.faults.size() < terms.count) {
        call.warn(weft::format("the lab had room for only {} of the faults", added.faults.size()));
    }
    co_return added;
}

} // namespace

void add_fault_handlers(Router& router) {
    router.add(add_faults);
    router.add(change_faults<api::AnswerDrill>);
    router.add(change_faults<api::ClearFaults>);
}

} // namespace weft::lab
