// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/readings.hpp"

#include "routes/analysis.hpp"
#include "routes/sources.hpp"
#include "supervisor/sa_client.hpp"

namespace weft::lab {
namespace {

using fabric::Routes;

/// Fills in the ports' path SLs. If an SA does not answer, clears all SLs and returns false.
bool ask_for_sls(const SaClients& clients, Routes& routes,
                 const std::vector<fabric::PortId>& ports) {
    for (const fabric::PortId end : ports) {
        Routes::Port& port = routes.nodes[end.node].ports[end.port];
        SaClient* client = clients.of(end);
        if (!port.peer || !port.sls.empty() || client == nullptr) {
            continue;
        }
        if (auto sls = client->sls_from(port.address.lid)) {
            port.sls = std::move(*sls);
            continue;
        }
        for (const fabric::PortId each : routes.host_ports()) {
            routes.nodes[each.node].ports[each.port].sls.clear();
        }
        return false;
    }
    return true;
}

/// Path records grow with the square of the hosts. So above 2,048 ports, this first queries one
/// host for each switch and set of partitions, whose paths alone may prove a credit loop.
fabric::Assessment assess_with_sls(const SaClients& clients, Routes& routes) {
    constexpr size_t few_ports = 2048;
    if (routes.host_ports().size() > few_ports && routes.discarded_sls() == 0) {
        std::vector<fabric::PortId> samples;
        for (const auto& sources : group_sources(routes)) {
            samples.push_back(sources.members.front());
        }
        const bool has_answered = ask_for_sls(clients, routes, samples);
        if (fabric::Assessment assessment = assess(routes);
            !has_answered || !assessment.credit_loop.empty()) {
            return assessment;
        }
    }
    ask_for_sls(clients, routes, routes.host_ports());
    return assess(routes);
}

template <class T> void move_to_end(std::vector<T>& all, std::vector<T>& more) {
    std::ranges::move(more, std::back_inserter(all));
}

} // namespace

Task<telemetry::Reading> read_fabric(Supervisor& lab) {
    telemetry::Reading reading;
    for (std::optional<uint32_t> next = 0; next;) {
        auto page = co_await lab.fabric.ask(daemon::ReadPorts{*next});
        move_to_end(reading.nodes, page.content.nodes);
        move_to_end(reading.ports, page.content.ports);
        next = page.next;
    }
    co_return reading;
}

Task<fabric::Topology> read_topology(Supervisor& lab) {
    auto make = [cabling = co_await lab.fabric.ask(daemon::ReadTopology{})]() mutable {
        return fabric::Topology{std::move(cabling.nodes), cabling.cables};
    };
    co_return co_await lab.loop.offload(std::move(make));
}

Task<Routes> read_routes(Supervisor& lab) {
    Routes routes;
    for (std::optional<uint32_t> next = 0; next;) {
        auto page = co_await lab.fabric.ask(daemon::ReadRoutes{*next});
        move_to_end(routes.nodes, page.content);
        next = page.next;
    }
    co_return routes;
}

Task<telemetry::DiagnosisInput> add_routes(Supervisor& lab, telemetry::DiagnosisInput input) {
    input.routes = co_await read_routes(lab);
    auto work = [folder = lab.folder, subnets = co_await lab.fabric.ask(daemon::GetSubnets{}),
                 input = std::move(input)]() mutable {
        input.credit_loop = assess(input.routes).credit_loop;
        if (!input.credit_loop.empty() || input.routes.discarded_sls() != 0) {
            input.credit_loop = assess_with_sls({folder, subnets}, input.routes).credit_loop;
        }
        return std::move(input);
    };
    co_return co_await lab.loop.offload(std::move(work));
}

} // namespace weft::lab
