// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations that only look.
#include "daemon/operations.hpp"
#include "daemon/status.hpp"
#include "daemon/sysfs.hpp"
#include "routes/files.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;

template <class Describe>
json page_of(const fabric::Topology& topology, uint32_t first, Describe describe) {
    json page{{"nodes", json::array()}};
    const uint32_t end = end_of_page(topology, first);
    for (uint32_t index = first; index < end; ++index) {
        page["nodes"].push_back(describe(index));
    }
    if (end < topology.nodes().size()) {
        page["next"] = end;
    }
    return page;
}

} // namespace

uint32_t end_of_page(const fabric::Topology& topology, uint32_t first) {
    constexpr unsigned ports_on_a_page = 1024;
    uint32_t index = first;
    for (unsigned ports = 0; index < topology.nodes().size() && ports < ports_on_a_page; ++index) {
        ports += topology.nodes()[index].ports;
    }
    return index;
}

json Operations::status(const Json& request) {
    if (!request.contains("nodes")) {
        return page_of(fabric_.topology(), request.at("first"),
                       [this](uint32_t index) { return describe_node(fabric_, index); });
    }
    json nodes = json::array();
    for (const std::string name : request["nodes"]) {
        for (const uint32_t index : fabric_.topology().find(name)) {
            nodes.push_back(describe_node(fabric_, index));
        }
    }
    return {{"nodes", std::move(nodes)}};
}

json Operations::routes(const Json& request) {
    return page_of(fabric_.topology(), request.at("first"), [this](uint32_t index) {
        return to_record(fabric::Routes::look_at(fabric_, index));
    });
}

json Operations::find(const Json& request) {
    const std::vector<uint32_t> found =
        fabric_.topology().find(request.at("node").get<std::string>());
    const fabric::Topology::Node& node = fabric_.topology().nodes()[found.front()];
    fabric_.check_is_here(found.front());
    return {{"name", node.name}, {"is_switch", node.is_switch()}, {"indexes", found}};
}

/// The texts are in bytes, since a description need not be UTF-8.
json Operations::sysfs(const Json& request) {
    json files = json::object();
    for (const auto& [path, text] : sysfs_files(fabric_.node(request.at("index")))) {
        files[path] = std::vector<uint8_t>{text.begin(), text.end()};
    }
    return {{"files", std::move(files)}};
}

/// Of the switches that have ever had a tree.
json Operations::reductions(const Json& /*request*/) {
    json switches = json::array();
    for (uint32_t index = 0; index < fabric_.topology().nodes().size(); ++index) {
        auto* each = fabric_.node_as<switching::Switch>(index);
        if (each == nullptr || each->aggregator().counters.trees == 0) {
            continue;
        }
        const switching::Aggregator& aggregator = each->aggregator();
        json trees = json::array();
        for (const switching::Branch& branch : aggregator.branches()) {
            trees.push_back({{"job_id", std::format("{:#x}", branch.job())},
                             {"pkey", partition_of(branch.neighbors().front().pkey)},
                             {"children", branch.children()},
                             {"root", branch.neighbors().size() == branch.children()}});
        }
        switches.push_back({{"name", fabric_.topology().name_of(index)},
                            {"trees", std::move(trees)},
                            {"trees_made", aggregator.counters.trees},
                            {"contributions", aggregator.counters.contributions},
                            {"bytes", aggregator.counters.bytes},
                            {"reductions", aggregator.counters.reductions},
                            {"repeats", aggregator.counters.repeats}});
    }
    return {{"switches", std::move(switches)}};
}

} // namespace weft::device
