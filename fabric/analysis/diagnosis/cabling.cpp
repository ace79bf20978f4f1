// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds the cables that break the pattern of a fat tree or of rails, with no plan to go by. The
// pattern is what most of the like switches or hosts have in common. A cable that is merely absent
// breaks none, since real fabrics are seldom whole.
#include "diagnosis/examination.hpp"

#include <map>
#include <set>

namespace weft::telemetry {
namespace {

using fabric::Topology;

void report_cable(Findings& findings, const Topology& topology, PortId end,
                  const std::string& reason) {
    const std::string peer = topology.name_of(topology.peer_of(end).value_or(end));
    const std::string place = topology.name_of(end);
    if (std::ranges::none_of(findings, [&](const Finding& each) {
            return each.kind == "miscabled" && (each.place == place || each.place == peer);
        })) {
        findings.push_back({"miscabled",
                            place,
                            weft::format("its cable goes to {}, but {}", peer, reason),
                            {peer}});
    }
}

class TreeCheck {
  public:
    TreeCheck(const Topology& topology, Findings& findings)
        : topology_(topology), findings_(findings) {
        for (uint32_t node = 0; node < topology.nodes().size(); ++node) {
            if (!is_switch(node)) {
                continue;
            }
            Switch& own = switches_[node];
            for (const auto& [end, peer] : topology.links_of(node)) {
                if (!is_switch(peer.node) && !topology.nodes()[peer.node].is_aggregation_node()) {
                    own.hosts.push_back(peer);
                } else if (is_switch(peer.node) && peer.node != node) {
                    own.cables[peer.node].push_back(end);
                }
            }
        }
    }

    void run() {
        const std::set<uint32_t> spines = find_spines_with_hosts();
        find_tiers(spines);
        if (!is_tree()) {
            return;
        }
        for (const uint32_t node : spines) {
            for (const PortId host : switches_[node].hosts) {
                report_cable(findings_, topology_, host, "no switch like that one has hosts");
            }
        }
        for (const auto& [node, own] : switches_) {
            check_uplinks(node);
        }
        check_cables_within_tiers();
    }

  private:
    using Cables = std::map<uint32_t, std::vector<PortId>>; ///< a switch's own ends, by neighbour
    struct Switch {
        std::vector<PortId> hosts;
        Cables cables;
        Cables uplinks;    ///< those that do not lead down
        unsigned tier = 0; ///< 0 if no leaf is in reach
    };

    /// A card's switch is a part of its host.
    [[nodiscard]] bool is_switch(uint32_t node) const {
        return topology_.nodes()[node].is_switch() && !topology_.nodes()[node].physical_function;
    }

    /// The switches that share at least half of this one's neighbours, and `least` or more, and of
    /// whose neighbours those are at least half too.
    [[nodiscard]] std::vector<const Switch*> like(uint32_t node, Cables Switch::* side,
                                                  size_t least) const {
        const Cables& own = switches_.at(node).*side;
        std::map<uint32_t, size_t> shared;
        for (const auto& [neighbour, ends] : own) {
            for (const auto& [other, theirs] : switches_.at(neighbour).cables) {
                shared[other] += other != node ? (switches_.at(other).*side).count(neighbour) : 0;
            }
        }
        std::vector<const Switch*> found;
        for (const auto& [other, count] : shared) {
            const Switch& each = switches_.at(other);
            if (count >= least && 2 * count >= std::max(own.size(), (each.*side).size()) &&
                each.tier == switches_.at(node).tier) {
                found.push_back(&each);
            }
        }
        return found;
    }

    [[nodiscard]] std::set<uint32_t> find_spines_with_hosts() const {
        size_t most_hosts = 0;
        for (const auto& [node, own] : switches_) {
            most_hosts = std::max(most_hosts, own.hosts.size());
        }
        std::set<uint32_t> spines;
        for (const auto& [node, own] : switches_) {
            if (own.hosts.empty() || own.hosts.size() > 2 || 2 * own.hosts.size() >= most_hosts) {
                continue;
            }
            const std::vector<const Switch*> others = like(node, &Switch::cables, 2);
            if (!others.empty() && std::ranges::all_of(others, [](const Switch* each) {
                    return each->hosts.empty();
                })) {
                spines.insert(node);
            }
        }
        return spines;
    }

    void find_tiers(const std::set<uint32_t>& spines) {
        std::vector<Switch*> found;
        for (auto& [node, own] : switches_) {
            if (!own.hosts.empty() && !spines.contains(node)) {
                found.emplace_back(&own)->tier = 1;
            }
        }
        for (size_t next = 0; next < found.size(); ++next) {
            const Switch& own = *found[next];
            for (const auto& [neighbour, ends] : own.cables) {
                if (Switch& other = switches_[neighbour]; other.tier == 0) {
                    found.emplace_back(&other)->tier = own.tier + 1;
                }
            }
        }
        // A switch that hangs from one of its own tier, and from no other, is an annex.
        for (auto& [node, own] : switches_) {
            for (const auto& [neighbour, ends] : own.cables) {
                const Switch& other = switches_[neighbour];
                if (other.tier > own.tier ||
                    (other.tier == own.tier && count_cables(other).second != 0)) {
                    own.uplinks[neighbour] = ends;
                }
            }
        }
    }

    /// How many of the switch's cables lead to its own tier, and how many to other tiers.
    [[nodiscard]] std::pair<size_t, size_t> count_cables(const Switch& own) const {
        std::pair<size_t, size_t> counts;
        for (const auto& [neighbour, ends] : own.cables) {
            (switches_.at(neighbour).tier == own.tier ? counts.first : counts.second) +=
                ends.size();
        }
        return counts;
    }

    /// In a torus or a dragonfly, cables within a tier are the rule, or there are many tiers.
    [[nodiscard]] bool is_tree() const {
        constexpr unsigned most_tiers = 3;
        size_t odd = 0;
        size_t all = 0;
        for (const auto& [node, own] : switches_) {
            const auto [within, across] = count_cables(own);
            odd += within + (own.tier > most_tiers ? across : 0);
            all += within + across;
        }
        constexpr size_t two_cables = 4;
        return (odd <= two_cables ? 4 : 6) * odd <= all;
    }

    static size_t count_to(const Switch& own, uint32_t neighbour) {
        const auto found = own.uplinks.find(neighbour);
        return found == own.uplinks.end() ? 0 : found->second.size();
    }

    /// How many cables go to each neighbour from at least half of these switches.
    static std::map<uint32_t, size_t> usual_counts(const std::vector<const Switch*>& others) {
        std::map<uint32_t, std::vector<size_t>> counts;
        for (const Switch* each : others) {
            for (const auto& [neighbour, ends] : each->uplinks) {
                counts[neighbour].push_back(ends.size());
            }
        }
        std::map<uint32_t, size_t> usual;
        for (auto& [neighbour, all] : counts) {
            all.resize(others.size());
            std::ranges::sort(all);
            usual[neighbour] = all[all.size() / 2];
        }
        return usual;
    }

    /// Of parallel cables, those at the ports that fewest like switches use for that neighbour.
    static std::vector<PortId> oddest(std::vector<PortId> ends, size_t count, uint32_t neighbour,
                                      const std::vector<const Switch*>& others) {
        std::ranges::stable_sort(ends, {}, [&](PortId end) {
            return std::ranges::count_if(others, [&](const Switch* each) {
                const auto theirs = each->uplinks.find(neighbour);
                return theirs != each->uplinks.end() &&
                       std::ranges::count(theirs->second, end.port, &PortId::port) != 0;
            });
        });
        ends.resize(count);
        return ends;
    }

    /// A cable that has been put in the wrong switch makes one too many there, and one too few at
    /// another. More than a few such are a design of their own.
    void check_uplinks(uint32_t node) {
        const Switch& own = switches_[node];
        const std::vector<const Switch*> others = like(node, &Switch::uplinks, 1);
        std::map<uint32_t, size_t> usual = usual_counts(others);
        const auto excess_of = [&](const Switch* each) {
            size_t excess = 0;
            for (const auto& [neighbour, ends] : each->uplinks) {
                excess += ends.size() - std::min(ends.size(), usual[neighbour]);
            }
            return excess;
        };
        const size_t excess = excess_of(&own);
        size_t all = 0;
        for (const auto& [neighbour, count] : usual) {
            all += count;
        }
        const auto lacking = std::ranges::find_if(
            usual, [&](const auto& each) { return count_to(own, each.first) < each.second; });
        if (others.size() < 2 || excess == 0 || excess > std::max<size_t>(all / 4, 1) ||
            lacking == usual.end() ||
            3 * static_cast<size_t>(std::ranges::count(others, 0, excess_of)) < 2 * others.size()) {
            return;
        }
        for (const auto& [neighbour, ends] : own.uplinks) {
            const size_t over = ends.size() - std::min(ends.size(), usual[neighbour]);
            const size_t as_many = std::ranges::count_if(others, [&](const Switch* each) {
                return count_to(*each, neighbour) >= ends.size();
            });
            if (4 * as_many > others.size()) { // the rest may just have lost theirs
                continue;
            }
            for (const PortId end : oddest(ends, over, neighbour, others)) {
                const uint32_t wanted = wanted_at(end, own, usual, others).value_or(lacking->first);
                report_cable(findings_, topology_, end,
                             weft::format("by the {} switches like this one it should go to {}",
                                          others.size(), topology_.name_of(wanted)));
            }
        }
    }

    /// The neighbour that this switch is short of, if a like switch has it at that port.
    static std::optional<uint32_t> wanted_at(PortId end, const Switch& own,
                                             const std::map<uint32_t, size_t>& usual,
                                             const std::vector<const Switch*>& others) {
        for (const Switch* each : others) {
            for (const auto& [neighbour, ends] : each->uplinks) {
                if (count_to(own, neighbour) < usual.at(neighbour) &&
                    std::ranges::count(ends, end.port, &PortId::port) != 0) {
                    return neighbour;
                }
            }
        }
        return std::nullopt;
    }

    void check_cables_within_tiers() {
        std::map<unsigned, int> majority; // of the switches that have no such cable, by tier
        for (const auto& [node, own] : switches_) {
            majority[own.tier] += count_cables(own).first == 0 ? 1 : -1;
        }
        const auto is_of_its_tier = [&](const Switch& each) {
            const auto [within, across] = count_cables(each);
            return across > within;
        };
        for (const auto& [node, own] : switches_) {
            for (const auto& [neighbour, ends] : own.uplinks) {
                const Switch& other = switches_[neighbour];
                if (other.tier == own.tier && majority[own.tier] >= 0 && is_of_its_tier(own) &&
                    is_of_its_tier(other)) {
                    report_cable(findings_, topology_, ends.front(),
                                 "both are in one tier, and a fat tree has no such cables");
                }
            }
        }
    }

    const Topology& topology_;
    Findings& findings_;
    std::map<uint32_t, Switch> switches_;
};

/// In rails, the hosts of a unit each have the same HCA on the same leaf.
class RailCheck {
  public:
    RailCheck(const Topology& topology, Findings& findings)
        : topology_(topology), findings_(findings) {
        for (const std::string& name : topology.hosts()) {
            Host host;
            for (const uint32_t node : topology.named(name)) {
                const std::string& description = topology.nodes()[node].identity.description;
                for (const auto& [end, peer] : topology.links_of(node)) {
                    const size_t space = std::min(description.find(' '), description.size());
                    host.rails[{description.substr(space), end.port}] = {end, peer.node};
                    host.leaves.insert(peer.node);
                }
            }
            if (host.leaves.size() > 1) {
                hosts_.push_back(std::move(host));
            }
        }
        for (const Host& host : hosts_) {
            for (const uint32_t leaf : host.leaves) {
                on_leaf_[leaf].push_back(&host);
            }
        }
    }

    void run() const {
        for (const Host& host : hosts_) {
            std::map<const Host*, size_t> shared;
            for (const uint32_t leaf : host.leaves) {
                for (const Host* other : on_leaf_.at(leaf)) {
                    shared[other] += other != &host ? 1 : 0;
                }
            }
            std::erase_if(shared,
                          [&](const auto& each) { return 2 * each.second < host.leaves.size(); });
            for (const auto& [rail, cable] : host.rails) {
                check(rail, cable, shared);
            }
        }
    }

  private:
    using Rail = std::pair<std::string, unsigned>; ///< a device's name, and a port
    struct Cable {
        PortId end;
        uint32_t leaf = 0;
    };
    struct Host {
        std::map<Rail, Cable> rails;
        std::set<uint32_t> leaves;
    };

    void check(const Rail& rail, Cable cable, const std::map<const Host*, size_t>& others) const {
        std::map<uint32_t, size_t> votes;
        size_t voters = 0;
        for (const auto& [other, shared] : others) {
            if (const auto theirs = other->rails.find(rail); theirs != other->rails.end()) {
                ++votes[theirs->second.leaf];
                ++voters;
            }
        }
        for (const auto& [leaf, count] : votes) {
            if (leaf != cable.leaf && count >= 2 && 4 * count >= 3 * voters) {
                report_cable(findings_, topology_, cable.end,
                             weft::format("{} of the {} hosts beside it have that HCA on {}", count,
                                          voters, topology_.name_of(leaf)));
            }
        }
    }

    const Topology& topology_;
    Findings& findings_;
    std::vector<Host> hosts_;
    std::map<uint32_t, std::vector<const Host*>> on_leaf_;
};

} // namespace

void examine_cabling(Examination& examination) {
    for (Finding finding : examination.input.recabled) {
        finding.kind = "miscabled";
        examination.findings.push_back(std::move(finding));
    }
    TreeCheck{examination.input.topology, examination.findings}.run();
    RailCheck{examination.input.topology, examination.findings}.run();
}

} // namespace weft::telemetry
