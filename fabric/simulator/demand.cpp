// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/demand.hpp"

#include "hosts/patterns.hpp"

#include <numeric>

namespace weft::simulator {

hosts::Peers peers_in(const Demand& demand, uint32_t hosts) {
    const std::string& name = demand.name;
    if (name == "all-to-all") {
        std::vector<uint32_t> all(hosts);
        std::iota(all.begin(), all.end(), 0);
        return {hosts, all};
    }
    if (name == "permutation" || name == "incast") {
        return hosts::peers_in(hosts::make_pairs(name, hosts, demand.seed), hosts);
    }
    std::vector<std::pair<size_t, size_t>> pairs;
    pairs.reserve(demand.flows.size());
    for (const Outcome& flow : demand.flows) {
        pairs.emplace_back(flow.host, flow.to.value_or(flow.host));
    }
    for (uint32_t host = 0; host < hosts; ++host) {
        if (name == "ring-allreduce") {
            pairs.emplace_back(host, (host + 1) % hosts);
        } else if (name == "tree-allreduce") {
            pairs.emplace_back(host, host == 0 ? 0 : (host - 1) / 2);
        } else if (name == "switch-allreduce") {
            pairs.emplace_back(host, host);
        }
        for (uint32_t reach = 1; name == "doubling-allreduce" && reach <= host; reach *= 2) {
            pairs.emplace_back(host, (host & reach) != 0 ? host ^ reach : host);
        }
    }
    return hosts::peers_in(pairs, hosts);
}

} // namespace weft::simulator
