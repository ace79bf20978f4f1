// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/survey.hpp"

#include "base/refusal.hpp"
#include "topology/formats/host_names.hpp"
#include "topology/islands.hpp"
#include "topology/parse.hpp"

#include <unordered_set>

namespace weft::fabric {
namespace {

std::string label(Survey::End end) {
    return weft::format("port {} of {}", end.port, quote(end.node->id));
}

/// Discovery sees only cabled ports, so this makes up GUIDs for the others.
void fill_in_port_guids(std::vector<Topology::Node>& nodes) {
    std::unordered_set<Guid> used;
    for (const Topology::Node& node : nodes) {
        used.insert(node.identity.guid);
        for (const management::Address& address : node.identity.addresses) {
            used.insert(address.guid);
        }
    }
    for (uint32_t number = 1; Topology::Node& node : nodes) {
        for (unsigned port = 1; management::Address& address : node.identity.addresses) {
            const Guid usual{raw(node.identity.guid) + (node.is_switch() ? 0 : port)};
            if (address.guid == Guid{}) {
                address.guid = node.is_switch() || used.insert(usual).second
                                   ? usual
                                   : Guid{raw(make_guid(3, number)) + port};
            }
            ++port;
        }
        ++number;
    }
}

} // namespace

std::string Place::text() const { return line == 0 ? *file : weft::format("{}:{}", *file, line); }

Survey::Node& Survey::node(const std::string& id) {
    Node*& found = by_id_[id];
    if (found == nullptr) {
        if (nodes_.size() == Topology::most_nodes) {
            refuse("there are more than {} switches and HCAs, which is all the LIDs of a subnet",
                   Topology::most_nodes);
        }
        found = &nodes_.emplace_back(Node{.id = id, .place = here});
    }
    return *found;
}

void Survey::describe(Node& node, wire::NodeType type, management::Identity identity,
                      unsigned ports) {
    const bool was_unknown = !node.type;
    node = {node.id,
            here,
            type,
            node.record.value_or(records_++),
            std::move(identity),
            ports,
            std::move(node.facts)};
    for (const auto& [port, facts] : node.facts) {
        if (was_unknown && type == wire::NodeType::switch_node && port != 0) {
            add_address({&node, 0}, facts.address);
        }
    }
}

void Survey::add_address(End end, StatedAddress address) const {
    end.port = end.node->type == wire::NodeType::switch_node ? 0 : end.port;
    PortFacts& known = end.node->facts[end.port];
    if (address.guid != Guid{}) {
        if (known.address.guid != Guid{} && known.address.guid != address.guid) {
            refuse("{} has the GUID {} here, but {} before", label(end), to_string(address.guid),
                   to_string(known.address.guid));
        }
        known.address.guid = address.guid;
    }
    // A port that no subnet manager has reached shows the LID 0 or 65535.
    if (address.lid != Lid::none && address.lid != Lid::permissive) {
        if (address.lid >= Lid::first_multicast) {
            refuse("{} is a multicast LID, which no port can have", raw(address.lid));
        }
        if (known.address.lid == Lid::none) {
            known.address.lid = address.lid;
            known.place = here;
        } else if (known.address.lid != address.lid) {
            refuse("{} has the LID {} here, but {} at {}", label(end), raw(address.lid),
                   raw(known.address.lid), known.place.text());
        }
    }
    if (address.lmc) {
        if (known.address.lmc.value_or(*address.lmc) != *address.lmc) {
            refuse("{} has the LMC {} here, but {} before", label(end), *address.lmc,
                   known.address.lmc.value_or(0));
        }
        if (raw(known.address.lid) % (1U << *address.lmc) != 0) {
            refuse("with an LMC of {}, a LID is a multiple of {}, which {} is not", *address.lmc,
                   1U << *address.lmc, raw(known.address.lid));
        }
        known.address.lmc = address.lmc;
    }
}

void Survey::add_link(End a, End b, const LinkFacts& facts) {
    if (a.port == 0 || b.port == 0) {
        refuse("no cable can go to a port 0");
    }
    for (const auto& [end, far] : {std::pair{a, b}, std::pair{b, a}}) {
        if (const auto index = end.node->facts[end.port].link) {
            Link& known = links_[*index];
            if (const End other = known.a == end ? known.b : known.a; other != far) {
                refuse("{} is cabled to {} here, but to {} at {}", label(end), label(far),
                       label(other), known.place.text());
            }
            merge(known, facts);
            return;
        }
    }
    if (2 * links_.size() >= Topology::most_ports) {
        refuse("there are more than {} ports, which is the limit", Topology::most_ports);
    }
    a.node->facts[a.port].link = b.node->facts[b.port].link = links_.size();
    links_.push_back({facts, a, b, here});
}

/// Discovery takes time, so a link that is retraining may be read at two rates.
void Survey::merge(Link& known, const LinkFacts& facts) {
    if (known.seen && facts.seen && known.seen != facts.seen) {
        const link::Rates both = *known.seen | *facts.seen;
        // FDR10 shows as QDR at an end that was not queried for FDR10.
        const bool is_fdr10 = both.speeds == (link::qdr | link::fdr10);
        const link::Rates lesser{
            std::min(known.seen->widest(), facts.seen->widest(),
                     [](const auto& a, const auto& b) { return a.lanes < b.lanes; })
                .width,
            is_fdr10 ? uint16_t{link::fdr10} : std::min(known.seen->speeds, facts.seen->speeds)};
        if (!is_fdr10 || known.seen->widths != facts.seen->widths) {
            warn(weft::format("the link runs at {} here, but at {} at {}; it gets {}",
                              to_string(*facts.seen), to_string(*known.seen), known.place.text(),
                              to_string(lesser)));
        }
        known.seen = lesser;
    }
    known.seen = known.seen ? known.seen : facts.seen;
    known.enabled = known.enabled & facts.enabled;
    known.could_be = known.could_be ? known.could_be : facts.could_be;
    known.medium = known.medium ? known.medium : facts.medium;
    known.centimetres = known.centimetres ? known.centimetres : facts.centimetres;
    if (!known.enabled.any()) {
        refuse("this end has no width or no speed in common with the other, at {}",
               known.place.text());
    }
}

void Survey::warn(const std::string& text) {
    constexpr size_t most = 20;
    if (warnings_.size() <= most) {
        warnings_.push_back(warnings_.size() < most ? weft::format("{}: {}", here.text(), text)
                                                    : "and more of the kind");
    }
}

link::Rates Survey::Link::allowed() const {
    return seen ? link::Rates::up_to(seen->widest().width, seen->fastest().speed) : enabled;
}

/// A node is taken to have the best width and speed that any of its links shows.
Topology::Node Survey::complete(Node& node) {
    here = node.place;
    if (!node.type) {
        refuse("there is no node {}", quote(node.id));
    }
    if (!node.record) {
        warn(weft::format("{} has no record of its own, so it has only the cables that others list",
                          quote(node.id)));
    }
    Topology::Node result{
        .type = *node.type, .identity = node.identity, .ports = node.ports, .rates = {0, 0}};
    if (node.ports == 0) {
        result.ports = std::max(node.facts.empty() ? 0 : node.facts.rbegin()->first, 1U);
    }
    result.identity.addresses.resize(result.is_switch() ? 1 : result.ports);
    for (const auto& [port, facts] : node.facts) {
        if (facts.link && links_[*facts.link].allowed() != link::Rates::all()) {
            const Link& own = links_[*facts.link];
            const link::Rates allowed = own.allowed() | own.could_be.value_or(own.allowed());
            result.rates =
                result.rates | link::Rates::up_to(allowed.widest().width, allowed.fastest().speed);
        }
        if (result.is_switch() ? port == 0 : port <= result.ports) {
            result.identity.addresses[result.is_switch() ? 0 : port - 1] = {
                facts.address.guid, facts.address.lid, facts.address.lmc.value_or(0)};
        }
    }
    result.rates = result.rates.any() ? result.rates : link::Rates{};
    if (!result.is_switch() && result.rates.widths == link::x1) { // no HCA is built so narrow
        result.rates = link::Rates::up_to(link::x4, result.rates.fastest().speed);
    }
    return result;
}

/// A map has nodes' GUIDs. Where the file has only ports', an older HCA's is its port's less the
/// port's number.
void Survey::apply_names(std::vector<Topology::Node>& nodes, const NameMap& names) {
    bool is_used = names.empty();
    for (Topology::Node& node : nodes) {
        auto found = names.find(node.identity.guid);
        for (unsigned port = 1; found == names.end() && port <= node.ports; ++port) {
            const Guid guid = node.address(port).guid;
            const Guid of_node{raw(guid) - port};
            const bool may_guess =
                lacks_node_guids && !node.is_switch() && !by_id_.contains(to_string(of_node));
            found = names.find(names.contains(guid) || !may_guess ? guid : of_node);
        }
        if (found != names.end() && !node.is_aggregation_node()) {
            node.name = node.identity.description = found->second;
            is_used = true;
        }
    }
    if (here.line = 0; !is_used) {
        warn("the node-name map has none of its GUIDs");
    }
}

/// Orders nodes as their records are, but with each host's HCAs together, sorted by description.
std::vector<Topology::Node> Survey::complete_all(std::vector<Node*>& order, const NameMap& names) {
    std::ranges::transform(nodes_, std::back_inserter(order), [](Node& node) { return &node; });
    std::ranges::stable_sort(order, {},
                             [](const Node* node) { return node->record.value_or(SIZE_MAX); });
    std::vector<Topology::Node> nodes;
    nodes.reserve(order.size());
    for (size_t ports = 0; Node* node : order) {
        if (ports += nodes.emplace_back(complete(*node)).ports; ports > Topology::most_ports) {
            refuse("there are more than {} ports, which is the limit", Topology::most_ports);
        }
    }
    fill_in_port_guids(nodes);
    apply_names(nodes, names);
    choose_names(nodes);

    std::unordered_map<std::string_view, size_t> firsts;
    std::vector<std::tuple<size_t, size_t, std::string_view, size_t>> keys;
    keys.reserve(nodes.size());
    for (const Topology::Node& node : nodes) {
        const std::string& description = node.identity.description;
        keys.emplace_back(firsts.try_emplace(node.name, keys.size()).first->second,
                          description.size(), description, keys.size());
    }
    std::ranges::sort(keys);
    const std::vector<Node*> unsorted = std::exchange(order, {});
    std::vector<Topology::Node> sorted;
    sorted.reserve(nodes.size());
    for (const auto& key : keys) {
        sorted.push_back(std::move(nodes[std::get<3>(key)]));
        order.push_back(unsorted[std::get<3>(key)]);
    }
    return sorted;
}

ParsedTopology Survey::finish(const ReadOptions& options) {
    if (nodes_.empty() && !options.may_be_empty) {
        here.line = 0;
        refuse(
            R"(there is no switch or HCA in it; weft reads what "ibnetdiscover" and "iblinkinfo" print, OpenSM's subnet.lst, ibdiagnet's .lst and .net_dump, ibsim's net files, and lab files)");
    }
    std::vector<Node*> order;
    std::vector<Topology::Node> nodes = complete_all(order, options.names);
    Topology topology;
    std::unordered_map<const Node*, uint32_t> indexes;
    for (size_t index = 0; index < nodes.size(); ++index) {
        here = order[index]->place;
        indexes[order[index]] = topology.add_node(std::move(nodes[index]));
    }
    for (const Link& each : links_) {
        here = each.place;
        const PortId a{indexes[each.a.node], each.a.port};
        const PortId b{indexes[each.b.node], each.b.port};
        link::Cable cable = topology.usual_cable(a, b);
        cable.rates = each.allowed();
        cable.medium = each.medium.value_or(cable.medium);
        cable.centimetres = each.centimetres.value_or(cable.centimetres);
        topology.add_cable(a, b, cable);
    }
    if (!options.allows_duplicate_lids) {
        check_lids(topology, order);
    }
    return {std::move(topology), std::move(warnings_)};
}

void Survey::check_lids(const Topology& topology, const std::vector<Node*>& order) {
    for (const Island& island : find_islands(topology)) {
        std::unordered_map<unsigned, PortId> owners;
        for (const PortId member : island.members) {
            const management::Address address = topology.nodes()[member.node].address(member.port);
            const unsigned count = address.lid == Lid::none ? 0 : 1U << address.lmc;
            for (unsigned lid = raw(address.lid); lid < raw(address.lid) + count; ++lid) {
                const PortId owner = owners.try_emplace(lid, member).first->second;
                if (owner != member) {
                    here = order[member.node]->facts[member.port].place;
                    refuse("{} has the LID {}, but so has {} at {}", topology.name_of(member.node),
                           lid, topology.name_of(owner.node),
                           order[owner.node]->facts[owner.port].place.text());
                }
            }
        }
    }
}

} // namespace weft::fabric
