// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/lockstep.hpp"

#include <ranges>
#include <set>

namespace weft::fabric {
namespace {

using namespace wire::reduction;
using switching::BranchPlan;
using switching::Neighbor;

/// A waiting member is forgotten after this silence. A live one repeats its Join far more often.
constexpr link::Time longest_silence = std::chrono::seconds{3};
/// A member that is silent for this long may have died, so its job waits for its next Join.
constexpr link::Time longest_pause = std::chrono::milliseconds{400};

} // namespace

ReductionManager::ReductionManager(Fabric& fabric)
    : fabric_(fabric),
      requests_(fabric.shards().listen<Request>(std::bind_front(&ReductionManager::join, this))) {}

void ReductionManager::answer(uint32_t leaf, const Neighbor& member, Tag tag) const {
    if (fabric_.is_here(leaf)) {
        fabric_.switch_at(leaf).aggregator().send(member, tag);
    }
}

Lid ReductionManager::lid_of(PortId end) const {
    return at(fabric_, end.node, [&] { return fabric_.node(end.node).end_port(end.port).lid; });
}

void ReductionManager::join(const Request& news) {
    auto [leaf, member, request] = news;
    const Topology::Cable* cable = fabric_.topology().cable_at({leaf, member.port});
    const PortId host = cable != nullptr ? cable->other({leaf, member.port}) : PortId{leaf};
    if (fabric_.topology().nodes()[host.node].type != wire::NodeType::channel_adapter) {
        return;
    }
    forget_the_silent();
    member.lid = lid_of(host);
    const uint32_t size = request.get(Join::members);
    const uint32_t rank = request.get(Join::rank);
    // Limited members may not talk to each other, by way of a switch or otherwise.
    if (!may_talk(member.pkey, member.pkey)) {
        member.pkey = as_full(member.pkey); // or the limited member would drop the reply
        answer(leaf, member, Tag::of(Failure::not_a_full_member));
        return;
    }
    if (rank >= size || size > most_members) {
        answer(leaf, member, Tag::of(Failure::disagreement));
        return;
    }
    const std::pair key{member.pkey, request.get(Join::job)};
    Job& job = jobs_.try_emplace(key, size).first->second;
    job.members.erase(rank);
    std::shared_ptr<void> place = places_[host].lock();
    if (!place) {
        places_[host] = place = std::make_shared<bool>();
    }
    const size_t edges = at(fabric_, leaf, [&] {
        return fabric_.switch_at(news.leaf).aggregator().edges_at(news.member.port);
    });
    const bool fits = place.use_count() + edges <= most_members_at_a_port;
    const link::Time now = fabric_.shards().time_of_news();
    job.members[rank] = {leaf, member, now, std::move(place)};
    if (job.members.size() == size) {
        std::erase_if(job.members,
                      [=](const auto& each) { return now - each.second.heard > longest_pause; });
    }
    if (!fits || job.size != size) {
        turn_away(job, fits ? Failure::disagreement : Failure::no_room);
    } else if (job.members.size() == size) {
        build(key.second, job);
    } else {
        answer(leaf, member, Tag::of(Kind::waiting));
        return;
    }
    jobs_.erase(key);
}

std::vector<ReductionManager::Step> ReductionManager::walk_from(uint32_t start) const {
    const Topology& topology = fabric_.topology();
    std::vector<Step> steps(topology.nodes().size());
    steps[start].distance = 0;
    std::vector<uint32_t> found{start};
    for (size_t next = 0; next < found.size(); ++next) {
        for (PortId end{found[next], 1}; end.port <= topology.nodes()[end.node].ports; ++end.port) {
            const Topology::Cable* cable = topology.cable_at(end);
            const PortId far = cable != nullptr ? cable->other(end) : end;
            if (steps[far.node].distance == UINT_MAX &&
                topology.nodes()[far.node].is_infiniband_switch() &&
                fabric_.state_of(end) == wire::PortState::active &&
                fabric_.state_of(far) == wire::PortState::active) {
                steps[far.node] = {steps[end.node].distance + 1, far.port};
                found.push_back(far.node);
            }
        }
    }
    return steps;
}

/// Where roots tie, the first member's port decides. So the same members get the same tree
/// and thus the same sums, while jobs that share leaves get different spines.
unsigned ReductionManager::turn_of(const Job& job) {
    return job.members.begin()->second.neighbor.port - 1;
}

std::optional<uint32_t> ReductionManager::choose_root(const Job& job) const {
    std::set<uint32_t> leaves;
    for (const Member& member : std::views::values(job.members)) {
        leaves.insert(member.leaf);
    }
    std::vector<unsigned> farthest(fabric_.topology().nodes().size());
    for (const uint32_t leaf : leaves) {
        std::ranges::transform(
            farthest, walk_from(leaf), farthest.begin(),
            [](unsigned most, Step step) { return std::max(most, step.distance); });
    }
    const unsigned least = std::ranges::min(farthest);
    std::vector<uint32_t> best;
    for (uint32_t node = 0; node < farthest.size() && least != UINT_MAX; ++node) {
        if (farthest[node] == least) {
            best.push_back(node);
        }
    }
    return best.empty() ? std::nullopt : std::optional{best[turn_of(job) % best.size()]};
}

/// Plans each switch's branch. Each member's path climbs until it meets the tree built so far.
std::optional<std::map<uint32_t, BranchPlan>> ReductionManager::plan(const Job& job) {
    const std::optional<uint32_t> root = choose_root(job);
    if (!root) {
        return std::nullopt;
    }
    const std::vector<Step> steps = walk_from(*root);
    std::map<uint32_t, BranchPlan> branches;
    for (const Member& member : std::views::values(job.members)) {
        Neighbor child = member.neighbor;
        child.own_qp = next_qp();
        for (uint32_t at = member.leaf;;) {
            BranchPlan& branch = branches[at];
            branch.children.push_back(child);
            if (at == *root || branch.parent) {
                break;
            }
            const PortId up{at, steps[at].port};
            const PortId above = fabric_.cable_at(up).other(up);
            const Qpn qp = next_qp();
            const auto across = [&](PortId from, PortId to) {
                return Neighbor{from.port, lid_of({to.node, 0}), qp,
                                qp,        member.neighbor.pkey, member.neighbor.sl};
            };
            branch.parent = across(up, above);
            child = across(above, up);
            at = above.node;
        }
    }
    return branches;
}

bool ReductionManager::has_room(uint32_t node, const BranchPlan& plan) const {
    return std::ranges::all_of(plan.children, [&](const Neighbor& child) {
        return fabric_.switch_at(node).aggregator().edges_at(child.port) +
                   std::ranges::count(plan.children, child.port, &Neighbor::port) <=
               (child.pulse_qp ? most_members_at_a_port : most_trees_on_a_cable);
    });
}

void ReductionManager::build(uint64_t number, const Job& job) {
    auto branches = plan(job);
    if (!branches) {
        turn_away(job, Failure::switch_gone);
        return;
    }
    std::vector<PortId> ends;
    for (const auto& [node, branch] : *branches) {
        if (!at(fabric_, node, std::bind_front(&ReductionManager::has_room, this, node, branch))) {
            turn_away(job, Failure::no_room);
            return;
        }
        for (const Neighbor& child : branch.children) {
            const PortId own{node, child.port};
            const Topology::Cable* cable = fabric_.topology().cable_at(own);
            ends.insert(ends.end(), {own, cable != nullptr ? cable->other(own) : own});
        }
    }
    const Mtu chunk = std::ranges::min(at_each(fabric_, ends, &PortId::node, [this](PortId end) {
        return fabric_.port(end).settings.neighbor_mtu;
    }));
    for (auto& [node, branch] : *branches) {
        branch.job = number;
        branch.chunk = chunk;
        if (fabric_.is_here(node)) {
            fabric_.switch_at(node).aggregator().plant(branch);
        }
    }
}

void ReductionManager::turn_away(const Job& job, Failure why) const {
    for (const Member& member : std::views::values(job.members)) {
        answer(member.leaf, member.neighbor, Tag::of(why));
    }
}

void ReductionManager::forget_the_silent() {
    const link::Time now = fabric_.shards().time_of_news();
    if (now < next_forgetting_) {
        return;
    }
    next_forgetting_ = now + longest_pause;
    const link::Time since = now - longest_silence;
    for (Job& job : std::views::values(jobs_)) {
        std::erase_if(job.members, [=](const auto& each) { return each.second.heard < since; });
    }
    std::erase_if(jobs_, [](const auto& each) { return each.second.members.empty(); });
}

/// A QPN is reused only after about 16 million tree edges.
Qpn ReductionManager::next_qp() {
    constexpr uint32_t first = raw(manager_qp) + 1;
    return Qpn{first + (edges_made_++ % (raw(Qpn::multicast) - first))};
}

} // namespace weft::fabric
