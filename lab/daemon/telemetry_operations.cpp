// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations behind "weft web", "weft top" and "weft diagnose".
#include "base/refusal.hpp"
#include "daemon/operations.hpp"
#include "daemon/status.hpp"
#include "link/counter_names.hpp"
#include "routes/routes.hpp"
#include "telemetry/decode.hpp"
#include "topology/parse.hpp"
#include "topology/tiers.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;
using telemetry::PortId;

/// "HOST:PORT", or else the host's first Active port, or else its first with a cable.
PortId host_port(fabric::Fabric& fabric, const std::string& name) {
    const fabric::Topology& topology = fabric.topology();
    PortId end;
    if (name.find(':') != std::string::npos) {
        end = topology.find_port(name);
    } else {
        end.node = topology.find(name).front();
        end.port = fabric.node(end.node).first_active_port();
        end.port = end.port != 0 ? end.port : std::max(topology.first_cabled_port(end.node), 1U);
    }
    if (topology.nodes()[end.node].is_switch()) {
        refuse("{} is a switch, and not a host", topology.name_of(end.node));
    }
    if (topology.is_ethernet(end)) {
        refuse("{} is on Ethernet, and routes and messages are followed only on InfiniBand",
               topology.name_of(end));
    }
    (void)fabric.cable_at(end);
    return end;
}

PKey pkey_for_sending(const fabric::Fabric& fabric, PortId from, PortId to) {
    for (const PortId end : {from, to}) {
        if (fabric.node(end.node).first_active_port() != end.port) {
            refuse("a message can be sent only between HCAs' first Active ports, and not at {}",
                   fabric.topology().name_of(end));
        }
    }
    for (const PKey pkey : fabric.node(from.node).end_port(from.port).pkeys) {
        if (fabric.node(to.node).end_port(to.port).find_partition(pkey)) {
            return pkey;
        }
    }
    refuse("{} and {} have no partition in which they may talk", fabric.topology().name_of(from),
           fabric.topology().name_of(to));
}

json describe_crossing(const fabric::Fabric& fabric, PortId port) {
    return {{"from", fabric.topology().name_of(port)},
            {"to", fabric.topology().name_of(fabric.cable_at(port).other(port))}};
}

json describe_qp(const hca::QueuePair& qp, management::Node& node) {
    constexpr std::array types{"SMI", "GSI", "RC", "UC", "UD", "XRC_INI", "XRC_TGT", "FRAMES"};
    constexpr std::array states{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    const weft_qp_attr& set = qp.attributes();
    const bool has_port = node.has_port(set.path.port);
    const bool is_connected = !qp.is_datagram() && qp.state() >= WEFT_QPS_RTR;
    const auto& pkeys = node.end_port(has_port ? set.path.port : 1).pkeys;
    return {{"number", qp.type() <= WEFT_QP_GSI ? uint32_t{qp.type()} : qp.number()},
            {"type", types.at(qp.type())},
            {"state", states.at(qp.state())},
            {"port", has_port ? json(set.path.port) : json()},
            {"pkey", raw(pkeys[set.path.pkey_index % pkeys.size()])},
            {"remote_lid", is_connected ? json(set.path.dlid) : json()},
            {"remote_qp", is_connected ? json(set.remote_qpn) : json()}};
}

json describe_headers(const wire::Headers& headers) {
    json list = json::array();
    for (const auto& [name, fields] : telemetry::decode(headers)) {
        list.push_back({{"name", name}, {"fields", fields}});
    }
    return list;
}

} // namespace

/// The nodes' records go to the file, and then the ports'.
json Operations::read_ports(const Json& request, posix::Fd file) {
    const uint32_t end = end_of_page(fabric_.topology(), request.at("first"));
    telemetry::Reading page;
    for (uint32_t index = request.at("first"); index < end; ++index) {
        page.add(fabric_, index);
    }
    posix::append_records(file, page.nodes);
    posix::append_records(file, page.ports);
    return {{"nodes", page.nodes.size()},
            {"ports", page.ports.size()},
            {"is_last", end == fabric_.topology().nodes().size()}};
}

json Operations::tiers(const Json& /*request*/) {
    const fabric::Tiers all{fabric_.topology()};
    json list = json::array();
    for (uint32_t index = 0; index < fabric_.topology().nodes().size(); ++index) {
        list.push_back(all.of(index));
    }
    return {{"tiers", std::move(list)}};
}

json Operations::port(const Json& request) {
    const PortId end = fabric_.topology().find_port(request.at("port").get<std::string>());
    link::Port& live = fabric_.port(end);
    json result = describe_port(fabric_, end);
    result["guid"] = fabric::to_string(fabric_.node(end.node).end_port(end.port).guids[0]);
    for (unsigned vl = 0; vl < live.settings.operational_vls; ++vl) {
        result["lanes"].push_back(
            {{"lane", vl}, {"credits", live.credits(vl)}, {"queued", live.queued(vl)}});
    }
    for (const auto& [name, counter] : link::counter_names) {
        result["perfquery"][name] = live.current_counters().*counter;
    }
    return {{"port", std::move(result)}, {"node", end.node}};
}

json Operations::queue_pairs(const Json& request) {
    constexpr size_t most_listed = 1000;
    const uint32_t index = fabric_.topology().find(request.at("node").get<std::string>()).front();
    const auto* adapter = fabric_.node_as<hca::Adapter>(index);
    const hca::Resources* resources = adapter != nullptr && !adapter->resources().empty()
                                          ? adapter->resources().front()
                                          : nullptr;
    json list = json::array();
    size_t count = 0;
    for (uint32_t number = 0; resources != nullptr && number < resources->qps.bound(); ++number) {
        if (const hca::QueuePair* qp = resources->qps.find(number);
            qp != nullptr && count++ < most_listed) {
            list.push_back(describe_qp(*qp, fabric_.node(index)));
        }
    }
    return {{"count", count}, {"queue_pairs", std::move(list)}};
}

json Operations::route(const Json& request) {
    const PortId from = host_port(fabric_, request.at("from"));
    const PortId to = host_port(fabric_, request.at("to"));
    const fabric::Routes routes = fabric::Routes::along(fabric_, from, to);
    if (fabric_.node(from.node).end_port(from.port).gid_prefix !=
        fabric_.node(to.node).end_port(to.port).gid_prefix) {
        refuse("{} and {} are in different subnets; follow each to their router",
               routes.name_of(from), routes.name_of(to));
    }
    fabric::Routes::Path path;
    const bool arrives = from == to || routes.trace(from, to, routes.port(to).address.lid, path);
    json hops = json::array();
    for (const fabric::Routes::Hop& hop : path) {
        hops.push_back(describe_crossing(fabric_, hop.out));
    }
    return {{"from", routes.name_of(from)},
            {"to", routes.name_of(to)},
            {"lid", raw(routes.port(to).address.lid)},
            {"arrives", arrives},
            {"adaptive", fabric_.adaptive_sls() != 0},
            {"hops", std::move(hops)}};
}

json Operations::timeline(const Json& request) {
    const link::Time epoch =
        std::chrono::system_clock::now().time_since_epoch() - fabric_.scheduler().now();
    json events = json::array();
    for (const auto& event : timeline_.after(request.at("after"))) {
        events.push_back({{"id", event.number},
                          {"time", telemetry::Seconds{epoch + event.time}.count()},
                          {"kind", event.kind},
                          {"place", event.place.empty() ? json() : json(event.place)},
                          {"text", event.text}});
    }
    return {{"events", std::move(events)}};
}

json Operations::start_trace(const Json& request) {
    constexpr size_t most_kept = 32;
    const PortId from = host_port(fabric_, request.at("from"));
    const PortId to = host_port(fabric_, request.at("to"));
    if (from == to) {
        refuse("a message from {} to itself crosses no cable", fabric_.topology().name_of(from));
    }
    if (fabric_.topology().is_ethernet(from) || fabric_.topology().is_ethernet(to) ||
        fabric_.node(from.node).end_port(from.port).gid_prefix !=
            fabric_.node(to.node).end_port(to.port).gid_prefix) {
        refuse("a message can be followed only within one InfiniBand subnet");
    }
    const PKey pkey = request.at("sends") ? pkey_for_sending(fabric_, from, to) : PKey{};
    if (traces_.size() == most_kept) { // their clients have gone
        std::erase_if(traces_, [](const auto& each) { return each.second.is_over(); });
    }
    if (traces_.size() == most_kept) {
        refuse("{} messages are being followed already", most_kept);
    }
    traces_.try_emplace(++last_trace_, fabric_, from, to,
                        link::Time{request.at("patience").get<int64_t>()});
    return {{"trace", last_trace_},
            {"pkey", raw(pkey)},
            {"from", fabric_.topology().name_of(from.node)},
            {"to", fabric_.topology().name_of(to.node)}};
}

/// Nothing until it is over or is wanted "now", and then only once.
json Operations::report_trace(const Json& request) {
    const telemetry::MessageTrace& trace = traces_.at(request.at("trace"));
    if (!trace.is_over() && !request.contains("now")) {
        return json::object();
    }
    json packets = json::array();
    for (const auto& [payload_size, hops] : trace.journeys()) {
        json& packet =
            packets.emplace_back(json{{"opcode", telemetry::name_of(hops[0].headers.opcode())},
                                      {"payload_bytes", payload_size}});
        for (const auto& [place, time, headers] : hops) {
            json& hop = packet["hops"].emplace_back(
                fabric_.topology().cable_at(place) != nullptr
                    ? describe_crossing(fabric_, place)
                    : json{{"from", fabric_.topology().name_of(place)}, {"to", nullptr}});
            hop["time_ns"] = (time - trace.journeys()[0].hops[0].time).count();
            hop["headers"] = describe_headers(headers);
        }
    }
    json result{{"complete", trace.is_complete()},
                {"packet_count", trace.packets()},
                {"packets", std::move(packets)}};
    traces_.erase(request.at("trace").get<unsigned>());
    return result;
}

} // namespace weft::device
