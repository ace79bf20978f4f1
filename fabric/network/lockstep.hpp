// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How code that runs on every rank learns of nodes that are on only one; see ranks.hpp. In a fabric
// that is not split, each of these just calls its function. None may be called by another's.
#pragma once

#include "base/archive.hpp"
#include "network/fabric.hpp"

namespace weft::fabric {

/// Runs `work` where the node is. Every rank gets its result, or its exception.
template <std::invocable Work> auto at(const Fabric& fabric, uint32_t node, const Work& work) {
    using Result = std::invoke_result_t<Work>;
    Ranks* ranks = fabric.ranks();
    if (ranks == nullptr) {
        return work();
    }
    if constexpr (std::is_void_v<Result>) {
        ranks->share(fabric.rank_of(node), [&] { return work(), std::string{}; });
    } else {
        return unpack<Result>(ranks->share(fabric.rank_of(node), [&] { return pack(work()); }));
    }
}

/// Runs `work` on every rank. Returns all the results, by rank.
template <std::invocable Work> auto on_each_rank(const Fabric& fabric, const Work& work) {
    std::vector<std::invoke_result_t<Work>> results;
    if (fabric.ranks() == nullptr) {
        results.push_back(work());
        return results;
    }
    for (std::string& value : fabric.ranks()->gather([&] { return pack(work()); })) {
        results.push_back(unpack<std::invoke_result_t<Work>>(std::move(value)));
    }
    return results;
}

/// Returns once every rank has come this far.
inline void await_all_ranks(const Fabric& fabric) {
    on_each_rank(fabric, [] { return true; });
}

/// As at() for each item, at the node that `node_of` gives for it, but in one exchange.
template <std::ranges::forward_range Items, class NodeOf, class Work>
auto at_each(const Fabric& fabric, Items&& items, const NodeOf& node_of, const Work& work) {
    using Results = std::vector<std::invoke_result_t<Work, std::ranges::range_reference_t<Items>>>;
    std::vector<Results> parts = on_each_rank(fabric, [&] {
        Results own;
        for (auto&& item : std::forward<Items>(items)) {
            if (fabric.is_here(std::invoke(node_of, item))) {
                own.push_back(work(item));
            }
        }
        return own;
    });
    if (parts.size() == 1) {
        return std::move(parts.front());
    }
    Results all;
    std::vector<size_t> taken(parts.size());
    for (auto&& item : items) {
        const uint32_t rank = fabric.rank_of(std::invoke(node_of, item));
        all.push_back(std::move(parts[rank][taken[rank]++]));
    }
    return all;
}

} // namespace weft::fabric
