// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/difference.hpp"

#include "base/format.hpp"
#include "topology/matching.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <map>
#include <set>

namespace weft::fabric {
namespace {

/// Both sets of cables are kept in the plan's numbering of nodes. Those that only the fabric has
/// follow the plan's.
class Comparison {
  public:
    Comparison(const Topology& plan, const Topology& found)
        : plan_(plan), found_(found), matching_(plan, found) {
        note_cables(plan, std::identity{}, planned_);
        note_cables(found, std::bind_front(&Comparison::as_planned, this), seen_);
    }

    std::vector<Finding> run() {
        find_slow_links();
        std::vector<Finding> slow = std::exchange(findings_, {});
        keep_differences();
        for (const bool of_switches : {true, false}) {
            find_swaps(of_switches);
        }
        find_nodes();
        // A cable is named by the end that is right, and a host's end is the first to be taken so.
        for (const bool of_switches : {false, true}) {
            find_moved_ends(of_switches);
        }
        find_moved_cables();
        find_the_rest();
        std::ranges::move(slow, std::back_inserter(findings_));
        return std::move(findings_);
    }

  private:
    struct Link {
        PortId peer;
        link::Rates rate;
    };
    using Links = std::map<PortId, Link>; ///< each cable under both its ends

    static void note_cables(const Topology& topology, const auto& translate, Links& links) {
        for (const Topology::Cable& cable : topology.cables()) {
            if (!topology.nodes()[cable.a.node].is_aggregation_node() &&
                !topology.nodes()[cable.b.node].is_aggregation_node()) {
                links[translate(cable.a)] = {translate(cable.b), topology.rate_of(cable)};
                links[translate(cable.b)] = {translate(cable.a), topology.rate_of(cable)};
            }
        }
    }

    static void drop(Links& links, PortId end) {
        if (const auto own = links.extract(end)) {
            links.erase(own.mapped().peer);
        }
    }

    static auto links_of(const Links& links, uint32_t node) {
        return std::ranges::subrange{links.lower_bound({node, 0}),
                                     links.lower_bound({node + 1, 0})};
    }

    [[nodiscard]] uint32_t planned_nodes() const { return plan_.nodes().size(); }
    [[nodiscard]] PortId as_planned(PortId end) const {
        return {matching_.in_plan(end.node).value_or(planned_nodes() + end.node), end.port};
    }
    [[nodiscard]] const Topology::Node& node_at(uint32_t node) const {
        return node < planned_nodes() ? plan_.nodes()[node]
                                      : found_.nodes()[node - planned_nodes()];
    }
    [[nodiscard]] std::string name_of(uint32_t node) const {
        return node < planned_nodes() ? plan_.name_of(node)
                                      : found_.name_of(node - planned_nodes());
    }
    [[nodiscard]] std::string name_of(PortId end) const {
        return weft::format("{}:{}", name_of(end.node), end.port);
    }
    /// A cable is named by a host's end, or else by its first.
    [[nodiscard]] bool names_its_cable(PortId end, PortId peer) const {
        return std::pair{node_at(end.node).is_switch(), end} <
               std::pair{node_at(peer.node).is_switch(), peer};
    }

    /// A host's HCAs count as one. The ports are the far ends of their cables.
    static std::vector<PortId> places_of(const std::vector<uint32_t>& nodes, const Links& links) {
        std::vector<PortId> places;
        for (const uint32_t node : nodes) {
            for (const auto& [end, link] : links_of(links, node)) {
                places.push_back(link.peer);
            }
        }
        return places;
    }

    /// `what` is followed by the first few of the ports.
    void report_node(std::string kind, std::string place, const std::string& what,
                     const std::vector<PortId>& ports) {
        constexpr size_t most_named = 8;
        std::vector<std::string> names(ports.size());
        std::ranges::transform(ports, names.begin(), [this](PortId end) { return name_of(end); });
        std::vector<std::string> shown = names;
        if (names.size() > most_named) {
            shown.resize(most_named);
            shown.back() = weft::format("and {} more", names.size() - most_named + 1);
        }
        findings_.push_back({std::move(kind), std::move(place),
                             names.empty() ? what : what + ", at " + boost::join(shown, ", "),
                             names});
    }

    /// A link should be as fast wherever it is plugged in, but a switch's port may be meant for
    /// less.
    void find_slow_links() {
        const auto bits_at = [&](PortId end) {
            return planned_.contains(end) ? planned_.at(end).rate.bits_per_second() : UINT64_MAX;
        };
        for (const auto& [end, link] : seen_) {
            const uint64_t bits = link.rate.bits_per_second();
            if (names_its_cable(end, link.peer) && planned_.contains(end) && bits < bits_at(end) &&
                (!node_at(end.node).is_switch() || bits < bits_at(link.peer))) {
                findings_.push_back(
                    {"slow",
                     name_of(end),
                     weft::format("the link to {} runs at {}, and should at {}", name_of(link.peer),
                                  to_string(link.rate), to_string(planned_.at(end).rate)),
                     {name_of(link.peer)}});
            }
        }
    }

    void keep_differences() {
        const auto lacked_by = [](Links links, const Links& others) {
            std::erase_if(links, [&](const auto& each) {
                const auto other = others.find(each.first);
                return other != others.end() && other->second.peer == each.second.peer;
            });
            return links;
        };
        missing_ = lacked_by(planned_, seen_);
        extra_ = lacked_by(seen_, planned_);
    }

    /// The one other host or switch whose planned ports these nodes have, if they have no third's.
    [[nodiscard]] std::optional<std::string>
    displaced_by(const std::vector<uint32_t>& nodes) const {
        std::set<std::string> owners;
        for (const PortId place : places_of(nodes, seen_)) {
            if (const auto wanted = planned_.find(place); wanted != planned_.end()) {
                owners.insert(node_at(wanted->second.peer.node).name);
            }
        }
        return owners.size() == 1 && *owners.begin() != node_at(nodes.front()).name
                   ? std::optional{*owners.begin()}
                   : std::nullopt;
    }

    /// The ends of these nodes' wrong cables that `other`'s HCAs and ports, in order, should have.
    [[nodiscard]] std::vector<PortId> taken_from(const std::vector<uint32_t>& other,
                                                 const std::vector<uint32_t>& nodes) const {
        std::vector<PortId> ends;
        for (size_t index = 0; index < std::min(nodes.size(), other.size()); ++index) {
            for (const auto& [end, link] : links_of(extra_, nodes[index])) {
                const auto theirs = planned_.find({other[index], end.port});
                if (theirs != planned_.end() && theirs->second.peer == link.peer) {
                    ends.push_back(end);
                }
            }
        }
        return ends;
    }

    /// Switches come first, since the hosts of two that are swapped are where they should be.
    void find_swaps(bool of_switches) {
        std::vector<PortId> explained;
        for (uint32_t node = 0; node < planned_nodes(); ++node) {
            const std::vector<uint32_t> nodes = plan_.named(node_at(node).name);
            const auto other = nodes.front() == node && node_at(node).is_switch() == of_switches
                                   ? displaced_by(nodes)
                                   : std::nullopt;
            if (!other || places_of(plan_.named(*other), seen_).empty()) {
                continue;
            }
            const std::vector<PortId> ends = taken_from(plan_.named(*other), nodes);
            if (!ends.empty()) {
                report_node("swapped", node_at(node).name,
                            weft::format("it is where {} should be", *other),
                            places_of(nodes, seen_));
                findings_.back().related.insert(findings_.back().related.begin(), *other);
                explained.insert(explained.end(), ends.begin(), ends.end());
            }
        }
        for (const PortId end : explained) {
            drop(missing_, end);
            drop(extra_, end);
        }
    }

    /// Reports the nodes that `is_chosen` accepts: a host once if it accepts all its HCAs.
    void for_each_unit(const Topology& topology, const auto& is_chosen, const auto& report) {
        const auto counts = [&](uint32_t node) {
            return is_chosen(node) && !topology.nodes()[node].is_aggregation_node();
        };
        for (uint32_t node = 0; node < topology.nodes().size(); ++node) {
            if (!counts(node)) {
                continue;
            }
            const std::vector<uint32_t> nodes = topology.named(topology.nodes()[node].name);
            if (!std::ranges::all_of(nodes, counts)) {
                report(topology.name_of(node), std::vector{node});
            } else if (nodes.front() == node) {
                report(topology.nodes()[node].name, nodes);
            }
        }
    }

    void report_lone_node(const char* kind, const std::string& name, const char* what,
                          const std::vector<uint32_t>& nodes, const Links& all,
                          Links& unexplained) {
        const std::vector<PortId> places = places_of(nodes, all);
        report_node(kind, name, what, places);
        for (const PortId place : places) {
            drop(unexplained, place);
        }
    }

    void find_nodes() {
        using Nodes = std::vector<uint32_t>;
        for_each_unit(
            plan_, [&](uint32_t node) { return matching_.is_stand_in(node); },
            [&](const std::string& name, const Nodes& nodes) {
                const uint32_t other = matching_.in_found(nodes.front()).value_or(0);
                report_node("replaced", name,
                            weft::format("{} is in its place", found_.nodes()[other].name),
                            places_of(nodes, seen_));
            });
        for_each_unit(
            plan_, [&](uint32_t node) { return !matching_.in_found(node); },
            [&](const std::string& name, const Nodes& nodes) {
                report_lone_node("missing", name, "it is not in the fabric, and should be", nodes,
                                 planned_, missing_);
            });
        for_each_unit(
            found_, [&](uint32_t node) { return !matching_.in_plan(node); },
            [&](const std::string& name, Nodes nodes) {
                std::ranges::for_each(nodes, [&](uint32_t& node) { node += planned_nodes(); });
                report_lone_node("extra", name, "it is not in the plan, and is in the fabric",
                                 nodes, seen_, extra_);
            });
    }

    void find_moved_ends(bool of_switches) {
        for (const auto& [end, link] : seen_) {
            if (node_at(end.node).is_switch() == of_switches && extra_.contains(end) &&
                missing_.contains(end)) {
                const std::string wanted = name_of(missing_.at(end).peer);
                findings_.push_back({"wrong-port",
                                     name_of(end),
                                     weft::format("its cable goes to {}, and should go to {}",
                                                  name_of(link.peer), wanted),
                                     {name_of(link.peer), wanted}});
                drop(missing_, end);
                drop(extra_, end);
            }
        }
    }

    /// Cables that join the right nodes, but by the wrong port at both ends.
    void find_moved_cables() {
        for (const auto& [end, link] : seen_) {
            const auto own = links_of(missing_, end.node);
            const auto wanted = std::ranges::find(
                own, link.peer.node, [](const auto& each) { return each.second.peer.node; });
            if (extra_.contains(end) && wanted != own.end()) {
                const std::string near = name_of(wanted->first);
                const std::string far = name_of(wanted->second.peer);
                findings_.push_back({"wrong-port",
                                     name_of(end),
                                     weft::format("its cable to {} should be from {} to {}",
                                                  name_of(link.peer), near, far),
                                     {name_of(link.peer), near, far}});
                drop(missing_, wanted->first);
                drop(extra_, end);
            }
        }
    }

    void find_the_rest() {
        for (const Links* links : {&missing_, &extra_}) {
            for (const auto& [end, link] : *links) {
                if (const std::string peer = name_of(link.peer); names_its_cable(end, link.peer)) {
                    findings_.push_back({links == &missing_ ? "missing" : "extra",
                                         name_of(end),
                                         links == &missing_
                                             ? "there is no cable to " + peer
                                             : weft::format("the plan has no cable to {}", peer),
                                         {peer}});
                }
            }
        }
    }

    const Topology& plan_;
    const Topology& found_;
    Matching matching_;
    Links planned_;
    Links seen_;
    // The cables that only one of those has, and that no finding explains yet.
    Links missing_;
    Links extra_;
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> differences_between(const Topology& plan, const Topology& found) {
    return Comparison{plan, found}.run();
}

} // namespace weft::fabric
