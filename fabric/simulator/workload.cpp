// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/workload.hpp"

#include "base/refusal.hpp"
#include "hosts/patterns.hpp"

namespace weft::simulator {

void Workload::share_out(const Demand& demand) {
    for (uint32_t host = 0; host < cluster_.size(); ++host) {
        outcomes_.push_back({.host = host, .bytes = demand.bytes});
    }
}

void Workload::end(size_t task, Outcome::State state) {
    Outcome& outcome = outcomes_[task];
    if (outcome.state == Outcome::State::unfinished) {
        outcome.state = state;
        outcome.end = cluster_.now();
        outcome.delivered = state == Outcome::State::done ? outcome.bytes : 0;
        ++ended_;
    }
}

void Workload::abandon(uint32_t host) {
    end(host, Outcome::State::failed);
    is_abandoned_ = true;
}

Connection& Workload::connect(Connection::Terms terms, Connection::Handlers handlers) {
    return *open_.emplace_back(std::make_shared<Connection>(cluster_, terms, std::move(handlers)));
}

std::weak_ptr<const Connection> Workload::send_once(Connection::Terms terms,
                                                    Connection::Handlers handlers) {
    const auto place = open_.emplace(open_.end());
    handlers.idle = [this, place] {
        closing_.splice(closing_.end(), open_, place);
        cluster_.after_turn(closer_);
    };
    *place = std::make_shared<Connection>(cluster_, terms, std::move(handlers));
    (*place)->send(1);
    return *place;
}

std::unique_ptr<Workload> make_workload(Cluster& cluster, Demand demand) {
    if (demand.name == "flows") {
        return make_flows(cluster, std::move(demand.flows));
    }
    if (cluster.size() < 2) {
        refuse("{} needs two hosts or more", demand.name);
    }
    if (demand.name == "permutation" || demand.name == "incast") {
        std::vector<Outcome> flows;
        for (const auto& [from, to] : hosts::make_pairs(demand.name, cluster.size(), demand.seed)) {
            flows.push_back({static_cast<uint32_t>(from), to, demand.bytes});
        }
        return make_flows(cluster, std::move(flows));
    }
    return demand.name == "switch-allreduce" ? make_switch_allreduce(cluster, demand)
                                             : make_host_collective(cluster, demand);
}

} // namespace weft::simulator
