// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/ethernet_routes.hpp"

namespace weft::switching {

uint32_t EthernetRoutes::add(unsigned ports) {
    links_.emplace_back(ports + 1);
    next_hops_.clear();
    flooded_.clear();
    return links_.size() - 1;
}

void EthernetRoutes::change(Place place, Link link) {
    next_hops_.clear();
    flooded_.clear();
    for (const Mac mac : std::exchange(links_[place.at][place.port], std::move(link)).learned) {
        addresses_.erase(mac);
    }
}

void EthernetRoutes::attach(Place place, Mac host) {
    change(place, {.is_up = true});
    learn(host, place);
}

bool EthernetRoutes::would_learn(Mac source, Place place) const {
    const Link& link = links_[place.at][place.port];
    if (!link.is_up || link.neighbor) {
        return false;
    }
    const auto known = addresses_.find(source);
    return known == addresses_.end()
               ? link.learned.size() < most_addresses_at_a_port
               : known->second.at != place.at || known->second.port != place.port;
}

void EthernetRoutes::learn(Mac source, Place place) {
    if (!would_learn(source, place)) {
        return;
    }
    if (const auto known = addresses_.extract(source)) { // it has moved
        std::erase(links_[known.mapped().at][known.mapped().port].learned, source);
    }
    if (std::vector<Mac>& here = links_[place.at][place.port].learned;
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
        for (unsigned number = 1; number < links_[at].size(); ++number) {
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
        next_hops.resize(links_.size());
        std::vector<int> distances(links_.size(), -1);
        spread(address.at, distances,
               [&](Place place, bool /*is_first*/) { next_hops[place.at].push_back(place.port); });
    }
    return next_hops[from];
}

std::span<const uint8_t> EthernetRoutes::flooded_ports(uint32_t at) {
    if (!flooded_.empty()) {
        return flooded_[at];
    }
    flooded_.resize(links_.size());
    std::vector<int> distances(links_.size(), -1);
    const auto add_to_tree = [this](Place place, bool is_first) {
        if (const std::optional<Place> parent = neighbor(place); parent && is_first) {
            flooded_[place.at].push_back(place.port);
            flooded_[parent->at].push_back(parent->port);
        }
    };
    for (uint32_t each = 0; each < links_.size(); ++each) {
        if (distances[each] < 0) {
            spread(each, distances, add_to_tree);
        }
        for (Place place{each, 1}; place.port < links_[each].size(); ++place.port) {
            if (links_[each][place.port].is_up && !neighbor(place)) {
                flooded_[each].push_back(place.port);
            }
        }
    }
    return flooded_[at];
}

} // namespace weft::switching
