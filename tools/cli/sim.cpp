// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/traffic.hpp"
#include "cli/launch.hpp"
#include "cli/plot.hpp"
#include "config/flows_file.hpp"
#include "config/scenario.hpp"
#include "hosts/patterns.hpp"

#include <boost/algorithm/string/join.hpp>
#include <set>
#include <unistd.h>

namespace weft::cli {
namespace {

using namespace lab;

struct SimOptions {
    Launch launch;
    api::Simulate request;
    std::optional<uint64_t> seed;
    std::string scenario;
    std::optional<std::string> name;
    std::string picture;
};

std::string list_workloads() {
    return boost::join(
        Arguments(simulator::workload_names.begin(), simulator::workload_names.end()), ", ");
}

/// Replaces the workload, which is a file's name, by that file's flows and hosts.
void read_flows(api::Simulate& request, const fabric::Topology& topology) {
    if (request.hosts) {
        refuse("a file of flows names its own hosts");
    }
    if (!std::filesystem::exists(request.workload)) {
        refuse("{} is neither a file of flows nor one of {}", quote(request.workload),
               list_workloads());
    }
    const FlowsFile file =
        parse_flows(printable(request.workload),
                    read_users_file(request.workload, longest_flows_file), topology);
    std::ranges::for_each(file.notes, say);

    Arguments& hosts = request.hosts.emplace();
    std::map<uint32_t, uint32_t> places;
    const auto place_of = [&](uint32_t node) {
        if (places.try_emplace(node, places.size()).second) {
            hosts.push_back(topology.name_of(node));
        }
        return places[node];
    };
    auto& flows = request.flows.emplace();
    for (const simulator::Outcome& flow : file.flows) {
        flows.push_back({place_of(flow.host), place_of(flow.to.value_or(0)), flow.bytes, flow.sl,
                         static_cast<uint64_t>(flow.start.count())});
    }
    request.workload = "flows";
}

/// Checks all that it can up front, since a large fabric takes minutes to start.
api::Simulate make_request(const SimOptions& options, const fabric::Topology& topology) {
    api::Simulate request = options.request;
    const Scenario scenario =
        options.scenario.empty() ? Scenario{} : Scenario::load(options.scenario);
    scenario.check({topology});
    request.scenario = unless_empty(scenario.entries);
    request.seed = options.seed.value_or(scenario.seed.value_or(1));
    parse_size(request.bytes, "--bytes", simulator::Demand::most_bytes);
    parse_time(request.time, "--time");
    parse_time(request.switch_delay, "--switch-delay", true);
    parse_time(request.hca_delay, "--hca-delay", true);
    if (std::ranges::count(simulator::workload_names, request.workload) == 0) {
        read_flows(request, topology);
    }
    std::set<uint32_t> named;
    for (const std::string& host : options.request.hosts.value_or(Arguments{})) {
        const std::vector first{find_adapter(topology, host)};
        for (const uint32_t node :
             hosts::uses_every_hca(request.workload) ? topology.find_host(host) : first) {
            if (!named.insert(node).second) {
                refuse("{} is named twice", topology.name_of(node));
            }
        }
    }
    return request;
}

/// Returns null if OpenSM fell back from the routing engine that was asked for.
Json simulate(const LabFolder& lab, const Launch& launch, const api::Simulate& request) {
    const Json status = ask(lab, api::GetLab{});
    for (const Json& manager : status["subnet_managers"]) {
        if (!manager["routing_fallback"].is_null()) {
            say("nothing is simulated, since the routes are not those of the engine that was asked "
                "for; to allow that, add \",minhop\" to routing_engine");
            return {};
        }
    }
    return api::parse(send(lab, request).wait([&] { launch.check(); }));
}

size_t count_tasks(const Json& result, std::string_view state) {
    return std::ranges::count_if(result["tasks"],
                                 [=](const Json& task) { return task["state"] == state; });
}

void print_result(const Json& result) {
    std::cout << weft::format("{:.3f} simulated µs on {} hosts: {} tasks done, {} unfinished, {} "
                              "failed; {} packets dropped\n",
                              result["time_us"].get<double>(), text_of(result["hosts"]),
                              count_tasks(result, "done"), count_tasks(result, "unfinished"),
                              count_tasks(result, "failed"), text_of(result["dropped_packets"]));
    if (result["paused_us"] != 0 || result["ecn_marks"] != 0) {
        std::cout << weft::format(
            "ports were paused for {:.3f} µs in all, and switches set {} ECN marks\n",
            result["paused_us"].get<double>(), text_of(result["ecn_marks"]));
    }
    std::cout << '\n';
    const Arguments shares{"min", "p50", "p90", "p99", "p99.9", "max"};
    Table rows{{"SIMULATED"}};
    append(rows.back(), shares);
    for (const auto& [title, key, scale] : {std::tuple{"completion (us)", "completion_us", 1},
                                            {"goodput (Gb/s)", "goodput_gbps", 1},
                                            {"packet latency (us)", "packet_latency_us", 1},
                                            {"link use (%)", "link_use", 100}}) {
        rows.push_back({title});
        for (const std::string& share : shares) {
            const Json& value = result[key][share];
            rows.back().push_back(
                value.is_null() ? "-" : weft::format("{:.2f}", scale * value.get<double>()));
        }
    }
    print_table(rows);
}

int run_simulation(SimOptions& options, const Invocation& invocation) {
    if (!options.picture.empty()) {
        check_picture(options.picture);
    }
    api::Simulate request;
    Json result;
    options.launch.vet = [&](const fabric::Topology& topology) {
        request = make_request(options, topology);
    };
    // weft-fabric inherits this. Without huge pages, its ports and packets overflow the TLB.
    setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
    const LabFolder lab{weft::format("sim-{}", getpid())};
    options.launch.with_lab(lab,
                            [&] { return result = simulate(lab, options.launch, request), 0; });
    stop_lab(lab);
    lab.remove();
    if (result.is_null()) {
        return 1;
    }

    result.update({{"version", 1},
                   {"name", api::encode(options.name)},
                   {"topology", options.launch.plan.topology},
                   {"workload", options.request.workload},
                   {"seed", request.seed}});
    invocation.json ? print_json(result) : print_result(result);
    if (!options.picture.empty()) {
        result["name"] = options.name.value_or(options.request.workload);
        plot(Json::array({result}), options.picture);
    }
    const bool was_cut_short = (result["time_us"].get<double>() * 1e3) + 1 >
                               static_cast<double>(parse_time(request.time, "--time").count());
    return count_tasks(result, "failed") != 0 ||
                   (count_tasks(result, "unfinished") != 0 && !was_cut_short)
               ? 1
               : 0;
}

} // namespace

void add_sim(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<SimOptions>();
    CLI::App& command = add_command(
        app, invocation, "sim",
        "Run a workload with no guest, in virtual time; exits with 1 if any of it fails or sticks",
        [=, &invocation] { return run_simulation(*options, invocation); });
    options->launch.add_to(command, Purpose::simulation);
    api::Simulate& request = options->request;
    add_operand(command, "workload", request.workload,
                "A CSV file of flows, or " + list_workloads())
        ->required();
    add_operand(command, "host", request.hosts,
                "Those that take part, in order (default: every host's HCAs)");
    add_value(command, "--bytes", request.bytes, "SIZE", "Of each flow, or of an all-reduce")
        ->capture_default_str();
    add_value(command, "--sl", request.sl, "N", "The service level (default: each path's own)")
        ->check(CLI::Range(0, 15).description(""));
    add_value(command, "--pkey", request.pkey, "N", "The partition (default: 0x7fff)")
        ->check(CLI::Range(1, 0xffff).description(""));
    add_value(command, "--seed", options->seed, "N",
              "For a permutation and for faults (default: the scenario's, or 1)");
    add_value(command, "--scenario", options->scenario, "FILE",
              "Faults, whose times are simulated");
    add_value(command, "--time", request.time, "T", "Stop after this much simulated time")
        ->capture_default_str();
    add_value(command, "--switch-delay", request.switch_delay, "T", "What a switch adds")
        ->capture_default_str();
    add_value(command, "--hca-delay", request.hca_delay, "T",
              "What an HCA adds, in sending and in receiving")
        ->capture_default_str();
    add_value(command, "--name", options->name, "TEXT", "What plots call this run");
    add_value(command, "--plot", options->picture, "FILE",
              "Also draw the result, as SVG, PNG or PDF");
    add_json_flag(command, invocation);
    options->launch.limit.add_to(command, "In real time");
}

} // namespace weft::cli
