// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/patterns.hpp"

#include "base/refusal.hpp"
#include "hosts/traffic.hpp"

#include <numeric>
#include <random>

namespace weft::hosts {

std::vector<std::pair<size_t, size_t>> make_pairs(std::string_view pattern, size_t hosts,
                                                  unsigned seed) {
    if (hosts < 2 || (pattern == "pairs" && hosts % 2 != 0)) {
        refuse("{} needs {} hosts that have no VM and are Active, not {}", pattern,
               pattern == "pairs" ? "an even number of" : "two or more", hosts);
    }
    if (pattern == "all-to-all" && hosts * (hosts - 1) > Traffic::most_flows) {
        refuse("all-to-all among {} hosts is more than {} flows", hosts, Traffic::most_flows);
    }
    std::vector<size_t> order(hosts);
    std::iota(order.begin(), order.end(), 0);
    if (pattern == "permutation") {
        std::ranges::shuffle(order, std::mt19937{seed});
    }
    std::vector<std::pair<size_t, size_t>> pairs;
    for (size_t at = 0; at < hosts; ++at) {
        if (pattern == "ring" || pattern == "permutation" || (pattern == "pairs" && at % 2 == 0)) {
            pairs.emplace_back(order[at], order[(at + 1) % hosts]);
        } else if (pattern == "incast" && at != 0) {
            pairs.emplace_back(at, 0);
        }
        for (size_t step = 1; pattern == "all-to-all" && step < hosts; ++step) {
            pairs.emplace_back(at, (at + step) % hosts);
        }
    }
    if (pairs.empty()) {
        refuse("the patterns are pairs, incast, ring, permutation and all-to-all");
    }
    return pairs;
}

Peers peers_in(const std::vector<std::pair<size_t, size_t>>& pairs, size_t hosts) {
    Peers peers(hosts);
    for (const auto& [from, to] : pairs) {
        peers[from].push_back(to);
        peers[to].push_back(from);
    }
    for (std::vector<uint32_t>& others : peers) {
        std::ranges::sort(others);
        others.erase(std::ranges::unique(others).begin(), others.end());
    }
    return peers;
}

} // namespace weft::hosts
