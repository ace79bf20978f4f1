// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include "switch/switch.hpp"

namespace weft::fabric {

Fabric::Fabric(Topology topology) : topology_(std::move(topology)) {
    for (const Topology::Node& node : topology_.nodes) {
        if (node.is_switch()) {
            nodes_.push_back(std::make_unique<switching::Switch>(scheduler_, node.identity,
                                                                 node.ports, node.rates));
        } else {
            nodes_.push_back(
                std::make_unique<hca::Hca>(scheduler_, node.identity, node.ports, node.rates));
        }
    }
    for (const Topology::Cable& cable : topology_.cables) {
        port(cable.a).connect(port(cable.b));
    }
}

Fabric::~Fabric() { scheduler_.packets().forgive_credit(); }

} // namespace weft::fabric
