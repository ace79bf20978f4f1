// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/survey.hpp"

namespace weft::fabric {
namespace {

template <class Item> std::vector<Item> of_all_ranks(Ranks* ranks, std::vector<Item> own) {
    if (ranks == nullptr) {
        return own;
    }
    const auto as_text = [&] {
        return std::string{reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Item)};
    };
    std::vector<Item> all;
    for (const std::string& part : ranks->gather(as_text)) {
        for (size_t at = 0; at < part.size(); at += sizeof(Item)) {
            std::memcpy(&all.emplace_back(), &part[at], sizeof(Item));
        }
    }
    return all;
}

struct CrossingVl {
    uint32_t crossing = 0;
    uint32_t vl = 0;

    auto operator<=>(const CrossingVl&) const = default;
};

/// Tells the far side of each VL that has been found to drain. Returns false if none is new.
bool pass_upstream(Shards& shards, std::set<CrossingVl>& told) {
    std::vector<CrossingVl> found;
    for (const auto& crossing : shards.crossings) {
        for (unsigned vl = 0; crossing && vl < link::data_vls; ++vl) {
            if (crossing->drains(vl) && told.insert({crossing->far_number(), vl}).second) {
                found.push_back({crossing->far_number(), vl});
            }
        }
    }
    found = of_all_ranks(shards.ranks(), std::move(found));
    for (const auto [number, vl] : found) {
        if (const auto& crossing = shards.crossings[number]) {
            crossing->far_side_drains(vl);
        }
    }
    return !found.empty();
}

} // namespace

void survey_all(Shards& shards) {
    for (Shard& shard : shards) {
        shard.scheduler.slow_motion().begin_survey(shard.scheduler.running_time());
    }
    for (std::set<CrossingVl> told; pass_upstream(shards, told);) {
    }
    std::set<link::SlowMotion::Way> own;
    for (Shard& shard : shards) {
        std::ranges::copy(shard.scheduler.slow_motion().take_ways(), std::inserter(own, own.end()));
    }
    const auto ways = of_all_ranks<link::SlowMotion::Way>(shards.ranks(), {own.begin(), own.end()});
    for (Shard& shard : shards) {
        shard.scheduler.slow_motion().end_survey(ways);
    }
}

} // namespace weft::fabric
