// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "routes/analysis.hpp"
#include "routes/sources.hpp"

#include <map>
#include <ranges>
#include <set>

namespace weft::fabric {
namespace {

/// One host port, in the routes before and after; it may be missing from either.
using Twins = std::array<std::optional<PortId>, 2>;

class Comparison {
  public:
    Comparison(const Routes& before, const Routes& after) : routes_{&before, &after} {}

    Difference run() {
        const std::vector<Twins> ports = match_ports();
        std::map<std::array<std::optional<Likeness>, 2>, Sources<Twins>> groups;
        for (const Twins& port : ports) {
            groups[{likeness(0, port), likeness(1, port)}].members.push_back(port);
        }
        for (const Twins& to : ports) {
            for (const auto& [likenesses, sources] : groups) {
                const auto [from, count] = sources.towards(to);
                for (unsigned offset = 0;
                     from != nullptr && offset < std::max(lids(0, to), lids(1, to)); ++offset) {
                    compare_path(*from, count, to, offset);
                }
            }
        }
        return difference_;
    }

  private:
    [[nodiscard]] std::vector<Twins> match_ports() const {
        std::map<Guid, Twins> by_guid;
        for (const size_t side : {0, 1}) {
            for (const PortId end : routes_.at(side)->host_ports()) {
                by_guid[routes_.at(side)->port(end).address.guid].at(side) = end;
            }
        }
        const auto twins = std::views::values(by_guid);
        std::vector<Twins> ports(twins.begin(), twins.end());
        std::ranges::sort(ports);
        return ports;
    }

    [[nodiscard]] std::optional<Likeness> likeness(size_t side, const Twins& port) const {
        const std::optional<PortId>& end = port.at(side);
        return end ? std::optional{likeness_of(*routes_.at(side), *end)} : std::nullopt;
    }

    [[nodiscard]] unsigned lids(size_t side, const Twins& port) const {
        const std::optional<PortId>& end = port.at(side);
        return end ? 1U << routes_.at(side)->port(*end).address.lmc : 0;
    }

    bool arrives(size_t side, const Twins& from, const Twins& to, unsigned offset) {
        const Routes& routes = *routes_.at(side);
        const std::optional<PortId>& source = from.at(side);
        const std::optional<PortId>& destination = to.at(side);
        paths_.at(side).clear();
        return source && destination && offset < lids(side, to) &&
               routes.delivers(
                   *source, *destination,
                   static_cast<Lid>(raw(routes.port(*destination).address.lid) + offset),
                   paths_.at(side));
    }

    void compare_path(const Twins& from, uint64_t count, const Twins& to, unsigned offset) {
        const bool arrived = arrives(0, from, to, offset);
        const bool arrives_now = arrives(1, from, to, offset);
        const auto is_same = [this](Routes::Hop old, Routes::Hop now) {
            return old.out.port == now.out.port &&
                   routes_[0]->nodes[old.out.node].guid == routes_[1]->nodes[now.out.node].guid;
        };
        if (arrived != arrives_now) {
            note(arrived ? difference_.lost : difference_.gained, count, from, to);
        } else if (arrived && !std::ranges::equal(paths_[0], paths_[1], is_same)) {
            note(difference_.changed, count, from, to);
        }
    }

    void note(Difference::Paths& paths, uint64_t count, const Twins& from, const Twins& to) const {
        constexpr size_t few = 5;
        paths.count += count;
        if (paths.examples.size() < few) {
            paths.examples.push_back({name_of(from), name_of(to), hops_of(0), hops_of(1)});
        }
    }

    [[nodiscard]] std::string name_of(const Twins& port) const {
        const size_t side = port[1] ? 1 : 0;
        return routes_.at(side)->name_of(port.at(side).value_or(PortId{}));
    }

    [[nodiscard]] std::vector<std::string> hops_of(size_t side) const {
        std::vector<std::string> names;
        for (const Routes::Hop& hop : paths_.at(side)) {
            names.push_back(routes_.at(side)->name_of(hop.out));
        }
        return names;
    }

    std::array<const Routes*, 2> routes_;
    std::array<Routes::Path, 2> paths_;
    Difference difference_;
};

} // namespace

bool make_comparable(Routes& one, Routes& other) {
    std::set<Guid> aggregation_nodes;
    bool have_partitions = true;
    for (const Routes* routes : {&one, &other}) {
        for (const Routes::Node& node : routes->nodes) {
            if (node.is_aggregation_node) {
                aggregation_nodes.insert(node.guid);
            }
            have_partitions &=
                node.is_switch || node.ports.size() < 2 || node.ports[1].pkeys.has_value();
        }
    }
    bool are_all_full_members = true;
    for (Routes* routes : {&one, &other}) {
        for (Routes::Node& node : routes->nodes) {
            node.is_aggregation_node = aggregation_nodes.contains(node.guid);
            for (Routes::Port& port : node.ports) {
                are_all_full_members &=
                    !port.peer || !port.pkeys || std::ranges::count(*port.pkeys, PKey{0xffff}) != 0;
                if (!have_partitions) {
                    port.pkeys.reset();
                }
            }
        }
    }
    return have_partitions || are_all_full_members;
}

Difference compare(const Routes& before, const Routes& after) {
    return Comparison{before, after}.run();
}

} // namespace weft::fabric
