// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/fabric.hpp"

#include "base/refusal.hpp"
#include "network/lockstep.hpp"
#include "network/plain_nic.hpp"
#include "switch/ethernet_switch.hpp"
#include "switch/router.hpp"
#include "topology/tiers.hpp"
#include "topology/virtual_functions.hpp"

namespace weft::fabric {
namespace {

using switching::Side;

/// For each port of a switch, whether it leads to a host, down a tier or up a tier.
std::vector<Side> sides_of(const Topology& topology, const Tiers& tiers, uint32_t node) {
    std::vector<Side> sides(topology.nodes()[node].ports + 1);
    for (PortId end{node, 1}; end.port < sides.size(); ++end.port) {
        const Topology::Cable* cable = topology.cable_at(end);
        const int other = tiers.height_of(cable != nullptr ? cable->other(end).node : node);
        if (other == 0) {
            sides[end.port] = Side::host;
        } else if (other != tiers.height_of(node)) {
            sides[end.port] = other < tiers.height_of(node) ? Side::down : Side::up;
        }
    }
    return sides;
}

} // namespace

Fabric::Fabric(Topology topology, Division division)
    : topology_(std::move(topology)), shards_(division),
      address_news_(shards_.listen<NewAddress>([this](const NewAddress& news) {
          for (Shard& shard : shards_) {
              shard.ethernet_routes.learn(news.mac, news.place);
          }
      })) {
    catch_up();
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (const std::optional<uint32_t> hca = topology_.nodes()[index].physical_function) {
            join_to_card(index, adapter(*hca));
        }
    }
    shards_.synchronize();
}

/// A card's switch comes before its VFs.
void Fabric::join_to_card(uint32_t index, hca::Adapter& physical) const {
    auto* inner = node_as<switching::Switch>(index);
    if (inner == nullptr) {
        physical.sriov->add(adapter(index));
        return;
    }
    physical.sriov = std::make_unique<hca::Sriov>(physical, *inner);
    inner->on_link_change = [&sriov = *physical.sriov](const link::Port& port) {
        if (port.number() == uplink_port) {
            sriov.set_uplink(port.state() != link::PortState::down);
        }
    };
    inner->on_port_read = std::bind_front(&hca::Sriov::note_read, physical.sriov.get());
    inner->on_changes_acknowledged =
        std::bind_front(&hca::Sriov::note_acknowledged, physical.sriov.get());
}

bool Fabric::leads_to_unused_vf(const Topology::Cable& cable) const {
    return std::ranges::any_of(std::array{cable.a.node, cable.b.node}, [this](uint32_t index) {
        const Topology::Node& node = topology_.nodes()[index];
        return node.physical_function && !node.is_switch() && adapter(index).is_unused_vf();
    });
}

Fabric::~Fabric() {
    for (Shard& shard : shards_) {
        shard.scheduler.packets().forgive_credit();
    }
}

std::unique_ptr<management::Node> Fabric::make_node(uint32_t index) {
    using namespace switching;
    const Topology::Node& node = topology_.nodes()[index];
    const bool is_ethernet_switch = node.is_switch() && node.link.kind == LinkLayer::ethernet;
    if (is_ethernet_switch) {
        for (Shard& shard : shards_) {
            ethernet_switches_[index] = shard.ethernet_routes.add(node.ports);
        }
    }
    if (node.far_rank) {
        return nullptr;
    }
    link::Scheduler& scheduler = shards_[node.shard].scheduler;
    if (node.is_router()) {
        return std::make_unique<Router>(scheduler, node.identity, node.ports, node.rates);
    }
    if (is_ethernet_switch) {
        const uint32_t number = ethernet_switches_[index];
        auto made =
            std::make_unique<EthernetSwitch>(scheduler, node.identity, node.ports, node.rates,
                                             EthernetSettings{node.link.pfc, node.link.ecn},
                                             shards_[node.shard].ethernet_routes, number);
        made->on_new_address = [=, this](Mac mac, unsigned port) {
            announce(index, NewAddress{mac, {number, port}});
        };
        return made;
    }
    if (node.is_switch()) {
        auto made = std::make_unique<Switch>(scheduler, node.identity, node.ports, node.rates);
        made->aggregator().on_join = [=, this](Neighbor member, const wire::reduction::Join& join) {
            announce(index, ReductionManager::Request{index, member, join});
        };
        return made;
    }
    std::unique_ptr<management::Node> made;
    if (node.link.is_plain_nic) {
        made = std::make_unique<PlainNic>(scheduler, node.identity, node.rates);
    } else {
        made = std::make_unique<hca::Adapter>(scheduler, node.type, node.identity, node.ports,
                                              node.rates);
    }
    for (unsigned number = 1; number <= node.ports; ++number) {
        if (node.link.is_ethernet(number)) {
            made->port(number).make_ethernet(mac_of(node.address(number).guid));
        }
    }
    return made;
}

void Fabric::lay(const Topology::Cable& cable) {
    note_pace(cable);
    const auto& nodes = topology_.nodes();
    if (rank_of(cable.a.node) != rank_of(cable.b.node) ||
        nodes[cable.a.node].shard != nodes[cable.b.node].shard) {
        for (const PortId end : {cable.a, cable.b}) {
            const Topology::Node& far = nodes[cable.other(end).node];
            const uint32_t far_number = shards_.crossings.size() ^ 1;
            std::unique_ptr<Crossing>& made = shards_.crossings.emplace_back();
            if (is_here(end.node)) {
                Shard& shard = shards_[nodes[end.node].shard];
                made = std::make_unique<Crossing>(
                    shard.scheduler, port(end), far.rates, far_number,
                    Mailbag{far.far_rank ? shard.to_ranks : shard.to_shards,
                            far.far_rank.value_or(far.shard)});
                crossings_[topology_.index_of(end)] = made.get();
            }
        }
    }
    set_plugged(cable.a, true);
}

void Fabric::note_port(const PortChanged& change) {
    if (change.port.port != 0) {
        states_[topology_.index_of(change.port)] = change.state;
    }
    if (const Topology::Cable* cable = topology_.cable_at(change.port);
        cable != nullptr && topology_.is_ethernet(change.port)) {
        route_ethernet(cable->a);
        route_ethernet(cable->b);
    }
}

/// A host's own address is known as soon as its link is up, as if it had announced itself.
void Fabric::route_ethernet(PortId end) {
    const auto own = ethernet_switches_.find(end.node);
    if (own == ethernet_switches_.end()) {
        return;
    }
    const PortId far = cable_at(end).other(end);
    const auto other = ethernet_switches_.find(far.node);
    for (Shard& shard : shards_) {
        switching::EthernetRoutes& routes = shard.ethernet_routes;
        const switching::EthernetRoutes::Place place{own->second, end.port};
        if (state_of(end) != link::PortState::active || state_of(far) != link::PortState::active) {
            routes.disconnect(place);
        } else if (other != ethernet_switches_.end()) {
            routes.connect(place, {other->second, far.port});
        } else {
            routes.attach(place, mac_of(topology_.nodes()[far.node].address(far.port).guid));
        }
    }
}

void Fabric::forget_history() {
    shards_.synchronize();
    for (Shard& shard : shards_) {
        shard.news.bytes.clear();
    }
    for (const Topology::Cable& cable : topology_.cables()) {
        for (const PortId end : {cable.a, cable.b}) {
            if (is_here(end.node)) {
                port(end).counters = {};
            }
            if (is_here(end.node) && shards_.division.ranks > 1) { // the others have heard nothing
                announce(end.node, PortChanged{end, port(end).state(), port(end).active(), true});
            }
        }
    }
}

void Fabric::tell_routers() {
    if (std::ranges::none_of(topology_.nodes(), &Topology::Node::is_router)) {
        return;
    }
    Subnets subnets = Subnets::of(topology_, find_islands(topology_), seats_);
    seats_ = std::move(subnets.seats);
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (auto* router = node_as<switching::Router>(index)) {
            router->routes = std::move(subnets.routes[index]);
        }
    }
}

/// Raises the slow-motion factor to suit the cable. It never falls, since queues must still drain.
void Fabric::note_pace(const Topology::Cable& cable) {
    for (Shard& shard : shards_) {
        uint64_t& factor = shard.scheduler.slow_motion().factor;
        factor = std::max(factor, cable.slowdown(topology_.rate_of(cable)));
    }
}

void Fabric::catch_up() {
    states_.resize(topology_.port_count(), link::PortState::down);
    if (is_divided()) {
        crossings_.resize(states_.size());
    }
    for (uint32_t index = nodes_.size(); index < topology_.nodes().size(); ++index) {
        if (management::Node* made = nodes_.emplace_back(make_node(index)).get()) {
            made->observer = &shards_[topology_.nodes()[index].shard];
            made->index = index;
            made->manager_stops_at_hdr = managers_stop_at_hdr_;
        }
    }
    for (; cables_laid_ < topology_.cables().size(); ++cables_laid_) {
        lay(topology_.cables()[cables_laid_]);
        if (shards_.division.ranks == 1) { // all at once, a large fabric's would take megabytes
            shards_.spread_news();
        }
    }
    route_adaptively(adaptive_sls_);
    tell_routers();
}

NodeInfo Fabric::info(uint32_t index) const {
    NodeInfo live = topology_.info_of(index);
    live.guid = node(index).identity().guid;
    live.description = node(index).identity().description;
    return live;
}

management::Node& Fabric::node(size_t index) const {
    if (!is_here(index)) {
        refuse("{} is in the part of the lab that rank {} runs", topology_.name_of(index),
               rank_of(index));
    }
    return *nodes_[index];
}

hca::Adapter& Fabric::adapter(size_t index) const {
    auto* found = dynamic_cast<hca::Adapter*>(&node(index));
    if (found == nullptr) {
        refuse("{} is not an HCA", topology_.name_of(index));
    }
    return *found;
}

void Fabric::expect_managers_that_stop_at_hdr() {
    managers_stop_at_hdr_ = true;
    for (const auto& each : nodes_) {
        if (each) {
            each->manager_stops_at_hdr = true;
        }
    }
}

void Fabric::route_adaptively(uint16_t sls) {
    if (std::exchange(adaptive_sls_, sls) == 0 && sls == 0) {
        return;
    }
    const Tiers tiers{topology_};
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (auto* each = node_as<switching::Switch>(index);
            each != nullptr && tiers.height_of(index) != 0) {
            each->route_adaptively(sls, sides_of(topology_, tiers, index));
        }
    }
}

/// Works on a copy of the topology, so that a change that fails halfway leaves nothing behind.
void Fabric::grow(const std::function<void(Topology&)>& add) {
    Topology grown = topology_;
    add(grown);
    if (std::ranges::any_of(grown.nodes(), &Topology::Node::is_router)) {
        (void)Subnets::of(grown, find_islands(grown)); // throws if there are too many subnets
    }
    for (uint32_t node = nodes_.size(); node < grown.nodes().size(); ++node) {
        grown.place(node, shards_.division.rank == 0 ? std::nullopt : std::optional{0U}, 0);
    }
    topology_ = std::move(grown);
    catch_up();
    await_all_ranks(*this); // no mail may leave before all have the new cables
}

const Topology::Cable& Fabric::cable_at(PortId end) const {
    const Topology::Cable* cable = topology_.cable_at(end);
    if (cable == nullptr) {
        refuse("{} has no cable", topology_.name_of(end));
    }
    return *cable;
}

void Fabric::set_plugged(PortId end, bool plugged) const {
    const Topology::Cable& cable = cable_at(end);
    for (const PortId each : {cable.a, cable.b}) {
        if (!is_here(each.node)) {
            continue;
        }
        if (!plugged) {
            port(each).disconnect();
        } else if (Crossing* crossing = crossing_at(each); port(each).peer() == nullptr) {
            port(each).connect(crossing != nullptr ? crossing->stand_in : port(cable.other(each)),
                               cable);
        }
    }
}

void Fabric::change_cable(PortId end, const link::Cable& properties) {
    const Topology::Cable& cable = cable_at(end);
    const bool has_new_rates = cable.rates != properties.rates;
    topology_.change_cable(cable.a, properties);
    note_pace(cable);
    for (const PortId each : {end, cable.other(end)}) {
        if (is_here(each.node) && port(each).peer() != nullptr) {
            if (Crossing* crossing = crossing_at(each); crossing != nullptr && has_new_rates) {
                crossing->forget_far_offer();
            }
            port(each).change_cable(properties);
        }
    }
    if (has_new_rates) { // no new offer may leave before the far end has forgotten the old one
        await_all_ranks(*this);
    }
}

void Fabric::set_timing(PortId end, link::Time delay, uint64_t cuts_through_from) const {
    if (is_here(end.node)) {
        port(end).set_timing(delay, cuts_through_from);
    }
    if (Crossing* crossing = crossing_at(cable_at(end).other(end))) {
        crossing->stand_in.set_timing(delay, cuts_through_from);
    }
}

void Fabric::remove_cable(PortId end) {
    set_plugged(end, false);
    shards_.synchronize(); // while listeners can still find the cable
    for (const PortId each : {end, cable_at(end).other(end)}) {
        if (crossing_at(each) != nullptr) { // it lives on, since credit may be on its way
            crossings_[topology_.index_of(each)] = nullptr;
        }
    }
    topology_.remove_cable(end);
    --cables_laid_;
    tell_routers();
}

} // namespace weft::fabric
