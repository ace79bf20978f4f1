// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/ethernet_routes.hpp"

namespace weft::switching {

uint32_t EthernetRoutes::add(management::Node& added) {
    const auto number = static_cast<uint32_t>(switches_.size());
    switches_.push_back(&added);
    for (unsigned each = 1; each <= added.port_count(); ++each) {
        places_[&added.port(each)] = {number, each};
    }
    next_hops_.clear();
    flooded_.clear();
    return number;
}

link::Port& EthernetRoutes::port(Place place) const {
    return switches_[place.at]->port(place.port);
}

std::optional<EthernetRoutes::Place> EthernetRoutes::neighbor(Place place) const {
    const link::Port& own = port(place);
    const auto found = places_.find(own.peer());
    return found != places_.end() && own.state() == link::PortState::active
               ? std::optional{found->second}
               : std::nullopt;
}

/// A host's own address is known as soon as its link is up, as if it had announced itself.
void EthernetRoutes::link_changed(Place place) {
    next_hops_.clear();
    flooded_.clear();
    const link::Port& own = port(place);
    for (const Mac mac : std::exchange(learned_at_[&own], {})) {
        addresses_.erase(mac);
    }
    if (own.state() == link::PortState::active) {
        learn(own.peer()->mac(), place);
    }
}

void EthernetRoutes::learn(Mac source, Place place) {
    const auto known = addresses_.find(source);
    const bool is_known = known != addresses_.end();
    if ((is_known && known->second.at == place.at && known->second.port == place.port) ||
        neighbor(place)) {
        return;
    }
    if (is_known) { // it has moved
        std::erase(learned_at_[&port({known->second.at, known->second.port})], source);
        addresses_.erase(known);
    }
    if (std::vector<Mac>& here = learned_at_[&port(place)];
        here.size() < most_addresses_at_a_port) {
        here.push_back(source);
        addresses_[source] = {place.at, static_cast<uint8_t>(place.port)};
    }
}

void EthernetRoutes::spread(uint32_t root, std::vector<int>& distances,
                            const std::function<void(Place, bool)>& visit) const {
    std::vector<uint32_t> order{root};
    distances[root] = 0;
    for (size_t next = 0; next < order.size(); ++next) {
        const uint32_t at = order[next];
        for (unsigned number = 1; number <= switches_[at]->port_count(); ++number) {
            const std::optional<Place> far = neighbor({at, number});
            if (!far) {
                continue;
            }
            const bool is_first = distances[far->at] < 0;
            if (is_first) {
                distances[far->at] = distances[at] + 1;
                order.push_back(far->at);
            }
            if (distances[far->at] == distances[at] + 1) {
                visit(*far, is_first);
            }
        }
    }
}

std::span<const uint8_t> EthernetRoutes::ways_to(Mac destination, uint32_t from) {
    const auto found = addresses_.find(destination);
    if (found == addresses_.end()) {
        return {};
    }
    const Address& address = found->second;
    if (address.at == from) {
        return {&address.port, 1};
    }
    PortsOfEach& next_hops = next_hops_[address.at];
    if (next_hops.empty()) {
        next_hops.resize(switches_.size());
        std::vector<int> distances(switches_.size(), -1);
        spread(address.at, distances,
               [&](Place place, bool /*is_first*/) { next_hops[place.at].push_back(place.port); });
    }
    return next_hops[from];
}

std::span<const uint8_t> EthernetRoutes::flooded_ports(uint32_t at) {
    if (!flooded_.empty()) {
        return flooded_[at];
    }
    flooded_.resize(switches_.size());
    std::vector<int> distances(switches_.size(), -1);
    const auto add_to_tree = [this](Place place, bool is_first) {
        if (const std::optional<Place> parent = neighbor(place); parent && is_first) {
            flooded_[place.at].push_back(place.port);
            flooded_[parent->at].push_back(parent->port);
        }
    };
    for (uint32_t each = 0; each < switches_.size(); ++each) {
        if (distances[each] < 0) {
            spread(each, distances, add_to_tree);
        }
        for (Place place{each, 1}; place.port <= switches_[each]->port_count(); ++place.port) {
            if (port(place).state() == link::PortState::active && !neighbor(place)) {
                flooded_[each].push_back(place.port);
            }
        }
    }
    return flooded_[at];
}

} // namespace weft::switching
