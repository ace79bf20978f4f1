// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations of "weft traffic".
#include "device/operations.hpp"
#include "software/patterns.hpp"
#include "wire/refusal.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;
using software::Traffic;

/// At its first Active port, if it has one.
Traffic::Host host_at(fabric::Fabric& fabric, uint32_t index) {
    const std::string name = fabric.topology().name_of(index);
    if (!fabric.topology().nodes()[index].is_of_host()) {
        refuse("{} is not a host", name);
    }
    hca::Hca& adapter = fabric.adapter(index);
    return {&adapter, std::max(adapter.first_active_port(), 1U), name};
}

/// With too few named for the pattern, every HCA that can take part does.
std::vector<Traffic::Host> choose_hosts(fabric::Fabric& fabric, const std::string& pattern,
                                        const json& names) {
    std::vector<Traffic::Host> hosts;
    for (const std::string name : names) {
        hosts.push_back(host_at(fabric, fabric.topology().find(name).front()));
    }
    if (hosts.size() > (pattern == "incast" ? 1 : 0)) {
        return hosts;
    }
    const hca::Hca* named = hosts.empty() ? nullptr : hosts.front().adapter;
    for (uint32_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        if (fabric.node_as<hca::Hca>(index) != nullptr) {
            const Traffic::Host host = host_at(fabric, index);
            if (host.adapter != named && !host.adapter->is_for_a_host() &&
                host.adapter->port(host.port).state() == link::PortState::active) {
                hosts.push_back(host);
            }
        }
    }
    return hosts;
}

std::optional<unsigned> job_of(const json& request) {
    return request.contains("job") ? std::optional<unsigned>{request["job"]} : std::nullopt;
}

json describe_flows(const std::vector<Traffic::Result>& results) {
    constexpr std::array states{"running", "done", "stopped", "unreachable", "refused", "corrupt"};
    json flows = json::array();
    for (const Traffic::Result& flow : results) {
        flows.push_back({{"job", flow.job},
                         {"from", flow.from},
                         {"to", flow.to},
                         {"sl", flow.sl},
                         {"state", states.at(raw(flow.state))},
                         {"bytes", flow.bytes},
                         {"seconds", std::chrono::duration<double>{flow.duration}.count()}});
    }
    return {{"flows", std::move(flows)}};
}

} // namespace

json Operations::start_traffic(const Json& request) {
    const std::string pattern = request.at("pattern");
    const std::vector<Traffic::Host> hosts = choose_hosts(fabric_, pattern, request.at("nodes"));
    Traffic::Request wanted{.bytes = request.at("bytes"),
                            .sl = request.at("sl"),
                            .pkey = PKey{request.at("pkey").get<uint16_t>()}};
    if (request.contains("message_size")) {
        wanted.message_size = request["message_size"];
    }
    for (const auto& [from, to] : software::make_pairs(pattern, hosts.size(), request.at("seed"))) {
        wanted.pairs.emplace_back(hosts[from], hosts[to]);
    }
    // A packet must fit whichever way it is routed.
    for (const fabric::Topology::Cable& cable : fabric_.topology().cables()) {
        wanted.mtu = std::min(wanted.mtu, cable.mtu);
    }
    return {{"job", traffic_.start(wanted)}, {"flow_count", wanted.pairs.size()}};
}

json Operations::list_traffic(const Json& request) {
    return describe_flows(traffic_.results(job_of(request)));
}
json Operations::count_traffic(const Json& request) {
    return {{"running", traffic_.count_running(job_of(request))}};
}
json Operations::stop_traffic(const Json& request) {
    return describe_flows(traffic_.stop(job_of(request)));
}

} // namespace weft::device
