// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Gathers the members of a reduction job and builds their tree, from the switch that is nearest to
// them all down the shortest Active paths. A job is identified by its partition and its number.
// It works from the news, so each rank has the same jobs.
#pragma once

#include "network/news.hpp"
#include "switch/aggregation/branch.hpp"

#include <map>

namespace weft::fabric {

class Fabric;

class ReductionManager {
  public:
    /// Limits that stop one host from using up a switch. The first counts waiting members too.
    static constexpr size_t most_members_at_a_port = 64;
    static constexpr size_t most_trees_on_a_cable = 256;

    /// The news of a member's request.
    struct Request {
        uint32_t leaf = 0; ///< the switch that it has come to
        switching::Neighbor member;
        wire::reduction::Join join;
    };

    explicit ReductionManager(Fabric& fabric);

  private:
    using Failure = wire::reduction::Failure;

    struct Member {
        uint32_t leaf;
        switching::Neighbor neighbor;
        link::Time heard;
        std::shared_ptr<void> place; ///< its use_count() is the number waiting at the port
    };
    struct Job {
        uint32_t size = 0;
        std::map<uint32_t, Member> members; ///< by rank
    };
    /// A switch's distance from the start of walk_from(), and its port that leads back there.
    struct Step {
        unsigned distance = UINT_MAX;
        unsigned port = 0;
    };

    void join(const Request& news);
    void answer(uint32_t leaf, const switching::Neighbor& member, wire::reduction::Tag tag) const;
    [[nodiscard]] Lid lid_of(PortId end) const;
    [[nodiscard]] std::vector<Step> walk_from(uint32_t start) const;
    [[nodiscard]] static unsigned turn_of(const Job& job);
    [[nodiscard]] std::optional<uint32_t> choose_root(const Job& job) const;
    [[nodiscard]] std::optional<std::map<uint32_t, switching::BranchPlan>> plan(const Job& job);
    [[nodiscard]] bool has_room(uint32_t node, const switching::BranchPlan& plan) const;
    void build(uint64_t number, const Job& job);
    void turn_away(const Job& job, Failure why) const;
    void forget_the_silent();
    Qpn next_qp();

    Fabric& fabric_;
    std::map<std::pair<PKey, uint64_t>, Job> jobs_; ///< jobs still waiting for members
    std::map<PortId, std::weak_ptr<void>> places_;
    uint32_t edges_made_ = 0;
    link::Time next_forgetting_{};
    Subscription requests_;
};

} // namespace weft::fabric
