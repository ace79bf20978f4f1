// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/live_routes.hpp"

#include "api/requests.hpp"
#include "routes/files.hpp"
#include "routes/sources.hpp"
#include "supervisor/sa_client.hpp"

namespace weft::lab {
namespace {

using fabric::Routes;

/// Returns false if a manager does not answer, and then the routes have no port's SLs.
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

/// The answers grow with the square of the hosts. So a large fabric is first asked for one host of
/// each switch and set of partitions, whose paths alone may prove a credit loop.
fabric::Assessment assess_with_sls(const Lab& lab, Routes& routes) {
    constexpr size_t few_ports = 2048;
    const SaClients clients{lab};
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

} // namespace

std::pair<Routes, fabric::Assessment> look_at_routes(const Lab& lab) {
    Routes routes;
    for_each_node(lab, "routes", [&](const nlohmann::json& record) {
        routes.nodes.push_back(fabric::from_record(record));
    });
    fabric::Assessment assessment = assess(routes);
    if (!assessment.credit_loop.empty() || routes.discarded_sls() != 0) {
        assessment = assess_with_sls(lab, routes);
    }
    return {std::move(routes), std::move(assessment)};
}

} // namespace weft::lab
