// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Traffic among hosts that have no VM.
#include "daemon/daemon.hpp"
#include "hosts/patterns.hpp"
#include "network/lockstep.hpp"
#include "topology/hostlist.hpp"

namespace weft::daemon {
namespace {

using hosts::Traffic;

/// The node's first Active port, or port 0 if it has none.
PortId first_active_port(const fabric::Fabric& fabric, uint32_t index) {
    for (PortId end{index, 1}; end.port <= fabric.topology().nodes()[index].ports; ++end.port) {
        if (fabric.state_of(end) == link::PortState::active) {
            return end;
        }
    }
    return {index, 0};
}

/// The HCA's first Active port, or port 1 if none is Active.
PortId port_for_traffic(const fabric::Fabric& fabric, uint32_t index) {
    return {index, std::max(first_active_port(fabric, index).port, 1U)};
}

/// A host name means its first HCA, or all its Active HCAs if the pattern uses every HCA.
std::vector<uint32_t> hcas_named(const fabric::Fabric& fabric, const std::string& name,
                                 std::string_view pattern) {
    const std::vector<uint32_t> all = fabric.topology().find_host(name);
    std::vector<uint32_t> active;
    std::ranges::copy_if(all, std::back_inserter(active), [&](uint32_t index) {
        return first_active_port(fabric, index).port != 0;
    });
    return hosts::uses_every_hca(pattern) && !active.empty() ? active : std::vector{all.front()};
}

void add_every_idle_hca(const Daemon& daemon, std::vector<uint32_t>& chosen) {
    std::set<uint32_t> taken{chosen.begin(), chosen.end()};
    taken.insert(daemon.plan.driven.begin(), daemon.plan.driven.end());
    taken.insert(daemon.plan.lent_vfs.begin(), daemon.plan.lent_vfs.end());
    for (uint32_t index = 0; index < daemon.topology().nodes().size(); ++index) {
        if (daemon.topology().nodes()[index].is_adapter() && !taken.contains(index) &&
            first_active_port(daemon.fabric, index).port != 0) {
            chosen.push_back(index);
        }
    }
}

std::vector<ChosenHca> choose_hcas(Daemon& daemon, const ChooseHcas& request) {
    daemon.fabric.shards().synchronize();
    std::vector<uint32_t> indexes;
    const api::Texts names = expand_hosts(daemon.topology(), request.names);
    for (const std::string& name : names) {
        std::ranges::copy(hcas_named(daemon.fabric, name, request.pattern),
                          std::back_inserter(indexes));
    }
    if (names.size() < request.least_named) {
        add_every_idle_hca(daemon, indexes);
    }
    return at_each(daemon.fabric, indexes, std::identity{}, [&](uint32_t index) {
        const PortId port = port_for_traffic(daemon.fabric, index);
        return ChosenHca{daemon.topology().name_of(index), port,
                         daemon.topology().is_ethernet(port),
                         daemon.fabric.adapter(index).end_port(port.port).lid};
    });
}

std::string words_of_job(const fabric::Topology& topology, const StartFlows& request) {
    const api::StartTraffic& wanted = request.wanted;
    std::string words =
        weft::format("{} seed={} pkey={:#x}", wanted.pattern, wanted.seed, wanted.pkey);
    words += wanted.sl ? weft::format(" sl={}", *wanted.sl) : "";
    if (wanted.message_size) {
        words += weft::format(" message-size={}", parse_size(*wanted.message_size, "", 1 << 20));
    }
    for (const uint32_t index : request.hcas) {
        words += ' ' + topology.name_of(index);
    }
    return words;
}

api::Job start_flows(Daemon& daemon, const StartFlows& request) {
    const api::StartTraffic& wanted = request.wanted;
    Traffic::Request job{.sls = request.sls, .pkey = PKey{wanted.pkey}};
    if (wanted.bytes) {
        job.bytes = parse_size(*wanted.bytes, "bytes", uint64_t{1} << 60);
    }
    if (wanted.message_size) {
        job.message_size = parse_size(*wanted.message_size, "the message size", 1 << 20);
    }
    job.pairs = hosts::make_pairs(wanted.pattern, request.hcas.size(), wanted.seed);
    for (const uint32_t index : request.hcas) {
        job.hosts.push_back(port_for_traffic(daemon.fabric, index));
    }
    // Use the smallest MTU of any cable, so that a packet fits on every route.
    for (const fabric::Topology::Cable& cable : daemon.topology().cables()) {
        job.mtu = std::min(job.mtu, cable.mtu);
    }
    const unsigned number = daemon.traffic.start(job);
    if (!wanted.bytes) {
        daemon.endless_jobs[number] = words_of_job(daemon.topology(), request);
    }
    return {number, job.pairs.size()};
}

api::Flows describe_flows(const Daemon& daemon, const std::vector<Traffic::Result>& results) {
    api::Flows all;
    for (const Traffic::Result& flow : results) {
        all.flows.push_back({flow.job, daemon.topology().name_of(flow.from),
                             daemon.topology().name_of(flow.to), flow.sl,
                             api::FlowState{raw(flow.state)}, flow.bytes,
                             telemetry::Seconds{flow.duration}.count()});
    }
    return all;
}

api::Flows get_traffic(Daemon& daemon, const api::GetTraffic& request) {
    return describe_flows(daemon, daemon.traffic.results(request.job));
}

api::Flows stop_traffic(Daemon& daemon, const api::StopTraffic& request) {
    std::erase_if(daemon.endless_jobs,
                  [&](const auto& each) { return request.job.value_or(each.first) == each.first; });
    return describe_flows(daemon, daemon.traffic.stop(request.job));
}

uint64_t count_running_flows(Daemon& daemon, const CountRunningFlows& request) {
    return daemon.traffic.count_running(request.job);
}

} // namespace

void add_traffic_handlers(Daemon& daemon) {
    daemon.publish(get_traffic);
    daemon.publish(stop_traffic);
    daemon.add(stop_traffic);
    daemon.add(choose_hcas);
    daemon.add(start_flows);
    daemon.add(count_running_flows);
}

} // namespace weft::daemon
