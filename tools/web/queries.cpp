// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The part of the API that looks at the fabric.
#include "api/requests.hpp"
#include "base/refusal.hpp"
#include "daemon/status.hpp"
#include "supervisor/description.hpp"
#include "supervisor/participants.hpp"
#include "telemetry/partitions.hpp"
#include "topology/parse.hpp"
#include "web/site.hpp"

#include <thread>

namespace weft::web {
namespace {

using telemetry::PortReading;
using telemetry::Reading;
using Json = nlohmann::json;

Json describe_map_node(const Reading& reading, uint32_t index, const Json& tiers) {
    const telemetry::NodeReading& node = reading.nodes[index];
    Json lids = Json::array();
    for (const PortReading& port : reading.ports_of(index)) {
        if (port.lid != Lid::none && (lids.empty() || !node.is_switch())) {
            lids.push_back(raw(port.lid));
        }
    }
    Json result;
    result["name"] = node.name.data();
    result["type"] = device::name_of(node.type, node.is_plain_nic);
    result["guid"] = fabric::to_string(node.guid);
    result["description"] = node.description.data();
    result["tier"] = tiers[index];
    result["lids"] = std::move(lids);
    return result;
}

Json show_fabric(const Site& site, const Parameters& /*given*/) {
    const Reading reading = read_fabric(site.lab);
    const Json tiers = ask_fabric(site.lab, {{"command", "tiers"}})["tiers"];
    Json result{
        {"revision", revision_of(reading)}, {"nodes", Json::array()}, {"links", Json::array()}};
    for (uint32_t index = 0; index < reading.nodes.size(); ++index) {
        result["nodes"].push_back(describe_map_node(reading, index, tiers));
    }
    for (const PortReading& port : reading.ports) {
        if (port.end < port.peer) {
            Json& link = result["links"].emplace_back();
            link["a"] = {port.end.node, port.end.port};
            link["b"] = {port.peer.node, port.peer.port};
            link["state"] = device::name_of(port.state);
            link["mode"] = port.is_up() ? Json(fabric::to_string(port.active)) : Json();
        }
    }
    return result;
}

Json show_node(const Site& site, const Parameters& given) {
    const std::string name = given.require("name");
    Json node = ask_fabric(site.lab, {{"command", "status"}, {"nodes", {name}}})["nodes"][0];
    const Json pairs = ask_fabric(site.lab, {{"command", "queue pairs"}, {"node", name}});
    node["queue_pairs"] = pairs["queue_pairs"];
    node["queue_pair_count"] = pairs["count"];
    return node;
}

Json show_port(const Site& site, const Parameters& given) {
    Json answer = ask_fabric(site.lab, {{"command", "port"}, {"port", given.require("name")}});
    answer["port"]["history"] = site.observer.history_of({answer["node"], answer["port"]["port"]});
    return answer["port"];
}

Json show_route(const Site& site, const Parameters& given) {
    return ask_fabric(
        site.lab,
        {{"command", "route"}, {"from", given.require("from")}, {"to", given.require("to")}});
}

Json show_partitions(const Site& site, const Parameters& /*given*/) {
    const Reading reading = read_fabric(site.lab);
    const auto names_of = [&](const std::vector<telemetry::PortId>& ports) {
        Json names = Json::array();
        for (const telemetry::PortId port : ports) {
            names.push_back(reading.name_of(port));
        }
        return names;
    };
    Json list = Json::array();
    for (const auto& [number, partition] : find_partitions(reading)) {
        list.push_back({{"pkey", number},
                        {"full", names_of(partition.full)},
                        {"limited", names_of(partition.limited)}});
    }
    return {{"partitions", std::move(list)}};
}

uint64_t event_number(const std::optional<std::string>& text) {
    const auto number = fabric::parse_number<uint64_t>(text.value_or("0"));
    if (!number) {
        refuse("an event's id is a whole number, not {}", fabric::quote(text.value_or("")));
    }
    return *number;
}

Json show_timeline(const Site& site, const Parameters& given) {
    return ask_fabric(site.lab,
                      {{"command", "timeline"}, {"after", event_number(given.find("after"))}});
}

Response stream_events(const Site& site, const Parameters& given, const Request& request) {
    const auto resumed = request.headers.find("last-event-id");
    const std::string activity = given.find("activity").value_or("false");
    if (activity != "true" && activity != "false") {
        refuse("activity is true or false, not {}", fabric::quote(activity));
    }
    return {
        .type = "text/event-stream",
        .stream = site.observer.subscribe(
            event_number(resumed != request.headers.end() ? resumed->second : given.find("after")),
            activity == "true")};
}

/// Returns the request that stops the job again.
Json send_one_message(const lab::Lab& lab, const Json& trace, uint64_t bytes) {
    const lab::Participants hosts{
        lab, "pairs", {trace["from"].get<std::string>(), trace["to"].get<std::string>()}, false};
    const posix::Fd sls = hosts.ask_for_sls({{1}, {0}}, trace["pkey"]).file;
    const Json started = ask_fabric(lab,
                                    {{"command", "start traffic"},
                                     {"pattern", "pairs"},
                                     {"hosts", hosts.indexes()},
                                     {"bytes", bytes},
                                     {"message_size", bytes},
                                     {"pkey", trace["pkey"]},
                                     {"seed", 0}},
                                    sls.get());
    return {{"command", "stop traffic"}, {"job", started["job"]}};
}

Json trace_message(const Site& site, const Parameters& given) {
    using namespace std::chrono_literals;
    const link::Time timeout = fabric::parse_time(given.find("timeout").value_or("5s"), "timeout");
    const std::optional<std::string> send = given.find("send");
    const uint64_t bytes = send ? fabric::parse_size(*send, "send", 1 << 20) : 0;
    const Json trace = ask_fabric(site.lab, {{"command", "start trace"},
                                             {"from", given.require("from")},
                                             {"to", given.require("to")},
                                             {"patience", timeout.count()},
                                             {"sends", send.has_value()}});
    Json stop;
    try {
        stop = send ? send_one_message(site.lab, trace, bytes) : Json();
    } catch (const std::invalid_argument&) {
        ask_fabric(site.lab,
                   {{"command", "report trace"}, {"trace", trace["trace"]}, {"now", true}});
        throw;
    }
    Json report;
    while (report.empty() && !site.is_closing) {
        std::this_thread::sleep_for(20ms);
        report = ask_fabric(site.lab, {{"command", "report trace"}, {"trace", trace["trace"]}});
    }
    if (send) {
        ask_fabric(site.lab, stop);
    }
    return report;
}

auto as_json(Json (*query)(const Site&, const Parameters&)) {
    return [query](const Site& site, const Parameters& given, const Request&) {
        return json_response(query(site, given));
    };
}

} // namespace

std::vector<Route> query_routes() {
    return {
        {"GET", "lab", {}, as_json([](const Site& site, const Parameters&) {
             return describe(site.lab);
         })},
        {"GET", "fabric", {}, as_json(show_fabric)},
        {"GET", "node", {"name"}, as_json(show_node)},
        {"GET", "port", {"name"}, as_json(show_port)},
        {"GET", "route", {"from", "to"}, as_json(show_route)},
        {"GET", "partitions", {}, as_json(show_partitions)},
        {"GET", "timeline", {"after"}, as_json(show_timeline)},
        {"GET", "events", {"after", "activity"}, stream_events},
        {"POST", "trace", {"from", "to", "send", "timeout"}, as_json(trace_message)},
    };
}

} // namespace weft::web
