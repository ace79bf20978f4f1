// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations of "weft traffic".
#include "daemon/operations.hpp"
#include "hosts/patterns.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <unistd.h>

namespace weft::device {
namespace {

using nlohmann::json;
using software::Traffic;

/// At its first Active port, if it has one.
Traffic::Host host_at(fabric::Fabric& fabric, uint32_t index, uint32_t place) {
    hca::Adapter& adapter = fabric.adapter(index);
    return {&adapter, std::max(adapter.first_active_port(), 1U), fabric.topology().name_of(index),
            place};
}

/// A host stands for its first HCA, or for all those that have an Active port.
std::vector<uint32_t> hcas_named(const fabric::Fabric& fabric, const std::string& name,
                                 std::string_view pattern) {
    const std::vector<uint32_t> all = fabric.topology().find_host(name);
    std::vector<uint32_t> active;
    std::ranges::copy_if(all, std::back_inserter(active), [&](uint32_t index) {
        return fabric.node(index).first_active_port() != 0;
    });
    return software::uses_every_hca(pattern) && !active.empty() ? active : std::vector{all.front()};
}

void add_every_idle_hca(const fabric::Fabric& fabric, std::vector<uint32_t>& chosen) {
    const std::set<uint32_t> named{chosen.begin(), chosen.end()};
    for (uint32_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        const auto* adapter = fabric.node_as<hca::Adapter>(index);
        if (adapter != nullptr && fabric.topology().nodes()[index].is_of_host() &&
            !named.contains(index) && !adapter->awaits_driver() &&
            adapter->first_active_port() != 0) {
            chosen.push_back(index);
        }
    }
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

software::PathSls read_sls(const json& request, const posix::Fd& file) {
    software::PathSls sls{.usual = request.value("sl", uint8_t{0})};
    if (const size_t size = file ? posix::check(lseek(file.get(), 0, SEEK_END), "lseek") : 0) {
        const posix::Mapping records{file, size, false};
        sls.paths.resize(size / sizeof(software::PathSls::Path));
        std::memcpy(sls.paths.data(), records.bytes().data(), std::span{sls.paths}.size_bytes());
    }
    return sls;
}

/// For traffic or a simulation: the HCAs that the names stand for, or with "adds_all" also every
/// other that can take part.
json Operations::choose_hosts(const Json& request) {
    const fabric::Topology& topology = fabric_.topology();
    std::vector<uint32_t> chosen;
    for (const std::string name : request.at("names")) {
        std::ranges::copy(hcas_named(fabric_, name, request.at("pattern").get<std::string>()),
                          std::back_inserter(chosen));
    }
    if (request.at("adds_all")) {
        add_every_idle_hca(fabric_, chosen);
    }
    json hosts = json::array();
    for (const uint32_t index : chosen) {
        const Traffic::Host host = host_at(fabric_, index, 0);
        hosts.push_back({{"index", index},
                         {"name", host.name},
                         {"port", host.port},
                         {"is_ethernet", topology.is_ethernet({index, host.port})},
                         {"lid", raw(host.adapter->end_port(host.port).lid)}});
    }
    return {{"hosts", std::move(hosts)}};
}

json Operations::start_traffic(const Json& request, posix::Fd sls) {
    const std::string pattern = request.at("pattern");
    std::vector<Traffic::Host> hosts;
    for (const uint32_t index : request.at("hosts")) {
        hosts.push_back(host_at(fabric_, index, hosts.size()));
    }
    Traffic::Request wanted{.bytes = request.at("bytes"),
                            .sls = read_sls(request, sls),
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
