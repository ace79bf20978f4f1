// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "routes/routes.hpp"

#include "base/format.hpp"

#include <set>

namespace weft::fabric {

std::vector<PortId> Routes::host_ports() const {
    std::vector<PortId> ends;
    for (PortId end; end.node < nodes.size(); ++end.node) {
        const Node& node = nodes[end.node];
        for (end.port = 1;
             !node.is_switch && !node.is_aggregation_node && end.port < node.ports.size();
             ++end.port) {
            if (port(end).address.lid != Lid::none) {
                ends.push_back(end);
            }
        }
    }
    return ends;
}

bool Routes::trace(PortId from, PortId to, Lid lid, Path& path) const {
    constexpr size_t longest = 128; // twice the SM's 64-hop reach, so the route is looping
    path.clear();
    for (Hop hop{from, 0}; path.size() < longest && port(hop.out).peer;) {
        path.push_back(hop);
        const PortId next = port(hop.out).peer.value_or(PortId{});
        const Node& node = nodes[next.node];
        if (!node.is_switch) {
            return next == to;
        }
        const unsigned output = raw(lid) < node.table.size() ? node.table[raw(lid)] : 0;
        if (output >= node.ports.size() || output == next.port) {
            return false;
        }
        hop = {{next.node, output}, next.port};
    }
    return false;
}

bool Routes::may_talk(PortId one, PortId other) const {
    const auto& ours = port(one).pkeys;
    const auto& theirs = port(other).pkeys;
    return !ours || !theirs ||
           std::ranges::find_first_of(*ours, *theirs, weft::may_talk) != ours->end();
}

bool Routes::delivers(PortId from, PortId to, Lid lid, Path& path) const {
    if (!may_talk(from, to)) {
        path.clear();
        return false;
    }
    const bool arrives = trace(from, to, lid, path);
    const std::optional<unsigned> sl = sl_of(from, lid);
    const auto discarded = std::ranges::find_if(
        path, [&](Hop hop) { return sl && vl_at(hop, *sl) >= link::data_vls; });
    const bool passes = discarded == path.end();
    path.erase(discarded, path.end());
    return arrives && passes;
}

std::optional<unsigned> Routes::sl_of(PortId from, Lid lid) const {
    const std::vector<uint8_t>& sls = port(from).sls;
    if (sls.empty()) {
        return std::nullopt;
    }
    return raw(lid) < sls.size() ? sls[raw(lid)] % sl_count : 0;
}

bool Routes::has_sls() const {
    return std::ranges::any_of(host_ports(), [this](PortId end) { return !port(end).sls.empty(); });
}

bool Routes::lacks_sls() const {
    return (has_sls() || discarded_sls() != 0) &&
           std::ranges::any_of(host_ports(), [this](PortId end) {
               return port(end).peer && port(end).sls.empty();
           });
}

uint16_t Routes::discarded_sls() const {
    std::set<link::SlToVl> tables;
    for (const Node& node : nodes) {
        for (const Port& each : node.ports) {
            tables.insert(each.vls.begin(), each.vls.end());
        }
    }
    uint16_t mask = 0;
    for (const link::SlToVl table : tables) {
        for (unsigned sl = 0; sl < sl_count; ++sl) {
            mask |= link::vl_of(table, sl) >= link::data_vls ? 1U << sl : 0;
        }
    }
    return mask;
}

unsigned Routes::vl_at(Hop hop, unsigned sl) const {
    const std::vector<link::SlToVl>& vls = port(hop.out).vls;
    return link::vl_of(vls[hop.input < vls.size() ? hop.input : 0], sl);
}

std::string Routes::name_of(PortId end) const {
    return weft::format("{}:{}", nodes[end.node].name, end.port);
}

} // namespace weft::fabric
