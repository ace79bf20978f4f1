// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/tiers.hpp"

#include "base/refusal.hpp"
#include "topology/parse.hpp"

namespace weft::fabric {

Tiers::Tiers(const Topology& topology) : tiers_(topology.nodes().size(), -1) {
    std::vector<uint32_t> found;
    for (uint32_t index = 0; const Topology::Node& node : topology.nodes()) {
        if (!node.is_switch() || node.physical_function) { // a card's switch is part of its host
            tiers_[index] = 0;
        }
        if (tiers_[index] == 0 && !node.is_aggregation_node()) {
            found.push_back(index);
        }
        ++index;
    }
    for (size_t next = 0; next < found.size(); ++next) {
        for (PortId end{found[next], 1}; end.port <= topology.nodes()[end.node].ports; ++end.port) {
            const Topology::Cable* cable = topology.cable_at(end);
            if (cable != nullptr && tiers_[cable->other(end).node] < 0) {
                tiers_[found.emplace_back(cable->other(end).node)] = tiers_[end.node] + 1;
            }
        }
    }
}

bool Tiers::exist() const { return std::ranges::count(tiers_, 2) != 0; }

uint16_t parse_adaptive_sls(std::string_view text, const Topology& topology) {
    uint16_t sls = 0;
    for (const std::string& word : weft::split(text, ", ")) {
        if (same_letters(word, "none")) {
            continue;
        }
        const unsigned sl = parse_number<unsigned>(word).value_or(16);
        if (sl >= 16 && !same_letters(word, "all")) {
            refuse(
                R"(adaptive routing is for service levels from 0 to 15, "all" or "none"; not {})",
                quote(word));
        }
        sls |= sl < 16 ? 1U << sl : UINT16_MAX;
    }
    if (sls != 0 && !Tiers{topology}.exist()) {
        refuse("adaptive routing needs spines: switches that have no hosts, above those that have");
    }
    return sls;
}

} // namespace weft::fabric
