// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/mad_layer.hpp"

#include "hosts/agent.hpp"

namespace weft::hosts {
namespace {

bool overlap(const Registration& a, const Registration& b) {
    return a.mad_class == b.mad_class && a.class_version == b.class_version &&
           (!has_vendor(a.mad_class) || a.vendor == b.vendor) && (a.methods & b.methods).any();
}

} // namespace

MadLayer::MadLayer(management::Node& node, unsigned port) : node_(node), port_(port) {
    node.end_port(port).software = this;
}

MadLayer::~MadLayer() {
    set_manager(false);
    node_.end_port(port_).software = nullptr;
}

bool MadLayer::is_free(const Registration& wanted) const {
    return std::ranges::none_of(
        agents_, [&](const Agent* agent) { return overlap(agent->registration(), wanted); });
}

void MadLayer::set_manager(bool is_manager) {
    if (std::exchange(is_manager_, is_manager) != is_manager) {
        uint32_t& mask = node_.end_port(port_).capabilities;
        mask = (mask & ~wire::is_sm) | capabilities();
        node_.end_port(port_).manager_agent.reset();
        node_.traps().capabilities_changed(port_);
    }
}

Agent* MadLayer::agent_for(const wire::Mad& mad) const {
    using wire::Mad;
    Registration request{.mad_class = mad.get(Mad::mad_class),
                         .class_version = static_cast<uint8_t>(mad.get(Mad::class_version)),
                         .vendor = mad.get(Mad::vendor)};
    request.methods[raw(mad.get(Mad::method)) % request.methods.size()] = true;
    const auto found = std::ranges::find_if(agents_, [&](const Agent* agent) {
        return mad.is_response() ? agent->number() == mad.get(Mad::agent)
                                 : overlap(agent->registration(), request);
    });
    return found == agents_.end() ? nullptr : *found;
}

void MadLayer::receive(const wire::Mad& mad, const management::Peer& from) {
    agent_for(mad)->receive(mad, from);
}

} // namespace weft::hosts
