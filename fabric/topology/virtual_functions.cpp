// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/virtual_functions.hpp"

#include "base/parse.hpp"
#include "base/refusal.hpp"

namespace weft::fabric {
namespace {

void virtualise(Topology& topology, uint32_t hca, unsigned count) {
    const Topology::Node physical = topology.nodes()[hca];
    const PortId port{hca, 1};
    std::string stem = topology.name_of(hca);
    if (physical.physical_function) {
        refuse("{} is a virtual function itself", stem);
    }
    if (!physical.is_adapter() || topology.is_ethernet(port) ||
        topology.cable_at(port) == nullptr) {
        refuse("{} cannot have virtual functions, which need a cable on an InfiniBand port 1",
               stem);
    }
    const Topology::Cable cable = *topology.cable_at(port);
    if (topology.nodes()[cable.other(port).node].physical_function == hca) {
        refuse("{} is given virtual functions twice", stem);
    }
    std::ranges::replace(stem, '/', '-');

    PortId inside{topology.add_switch(stem + "-vswitch", count + 2, physical.rates), uplink_port};
    topology.make_part_of(inside.node, hca);
    topology.remove_cable(port);
    topology.add_cable(inside, cable.other(port), cable);
    ++inside.port;
    topology.add_cable(port, inside, {});
    for (unsigned index = 0; index < count; ++index) {
        const uint32_t vf =
            topology.add_host(weft::format("{}-vf{}", stem, index), 1, 1, physical.rates);
        topology.make_part_of(vf, hca);
        ++inside.port;
        topology.add_cable({vf, 1}, inside, {});
    }
}

} // namespace

void add_virtual_functions(Topology& topology, std::string_view text) {
    const size_t equals = text.rfind('=');
    if (equals == std::string_view::npos) {
        refuse("--vfs: {} is not NODE=COUNT", quote(text));
    }
    const unsigned count = parse_count(text.substr(equals + 1), "the number of VFs", most_vfs);
    for (const uint32_t hca : topology.find_host(text.substr(0, equals))) {
        virtualise(topology, hca, count);
    }
}

std::vector<uint32_t> virtual_functions_of(const Topology& topology, uint32_t hca) {
    std::vector<uint32_t> found;
    const Topology::Cable* cable = topology.cable_at({hca, 1});
    const uint32_t vswitch = cable != nullptr ? cable->other({hca, 1}).node : hca;
    for (uint32_t node = vswitch + 1;
         node < topology.nodes().size() && topology.nodes()[vswitch].physical_function == hca &&
         topology.nodes()[node].physical_function == hca;
         ++node) {
        found.push_back(node);
    }
    return found;
}

} // namespace weft::fabric
