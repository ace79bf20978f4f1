// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "base/text.hpp"
#include "cli/launch.hpp"
#include "cli/plot.hpp"
#include "config/flows_file.hpp"
#include "hosts/patterns.hpp"
#include "supervisor/opensm.hpp"
#include "supervisor/participants.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <set>
#include <unistd.h>

namespace weft::cli {
namespace {

using namespace lab;
using nlohmann::json;

struct SimOptions {
    Launch launch;
    std::string workload;
    Arguments hosts;
    std::string bytes = "1M";
    std::optional<unsigned> sl;
    unsigned pkey = 0x7fff;
    std::optional<uint64_t> seed;
    std::string scenario;
    std::string time = "10m";
    std::string switch_delay = "200ns";
    std::string adapter_delay = "300ns";
    std::optional<std::string> name;
    std::string picture;
};

std::string list_workloads() {
    return boost::join(
        Arguments(simulator::workload_names.begin(), simulator::workload_names.end()), ", ");
}

/// The flows' hosts get ranks as they are first named. Returns their names, by rank.
Arguments read_flows(simulator::Demand& demand, const SimOptions& options,
                     const fabric::Topology& topology) {
    if (!options.hosts.empty()) {
        throw Failure(Status::usage, "a file of flows names its own hosts");
    }
    if (!std::filesystem::exists(options.workload)) {
        throw Failure(Status::usage, "{} is neither a file of flows nor one of {}",
                      fabric::quote(options.workload), list_workloads());
    }
    Arguments names;
    std::map<uint32_t, uint32_t> ranks;
    const auto rank_of = [&](uint32_t node) {
        if (ranks.try_emplace(node, ranks.size()).second) {
            names.push_back(topology.name_of(node));
        }
        return ranks[node];
    };
    FlowsFile file = parse_flows(printable(options.workload),
                                 read_users_file(options.workload, longest_flows_file), topology);
    std::ranges::for_each(file.notes, say);
    demand.name = "flows";
    demand.flows = std::move(file.flows);
    for (simulator::Outcome& flow : demand.flows) {
        flow.host = rank_of(flow.host);
        flow.to = rank_of(flow.to.value_or(0));
    }
    return names;
}

/// All that can be checked before the fabric is started.
struct Job {
    simulator::Demand demand;
    Arguments hosts;
    json request;
};

Job make_job(const SimOptions& options, const fabric::Topology& topology) {
    const Scenario scenario =
        options.scenario.empty() ? Scenario{} : Scenario::load(options.scenario);
    scenario.check({topology});
    Job job{{options.workload,
             fabric::parse_size(options.bytes, "--bytes", simulator::Demand::most_bytes),
             options.seed.value_or(scenario.seed.value_or(1))},
            options.hosts};
    if (std::ranges::count(simulator::workload_names, options.workload) == 0) {
        job.hosts = read_flows(job.demand, options, topology);
    }
    std::set<uint32_t> named;
    for (const std::string& host : options.hosts) {
        const std::vector first{find_adapter(topology, host)};
        for (const uint32_t node :
             software::uses_every_hca(job.demand.name) ? topology.find_host(host) : first) {
            if (!named.insert(node).second) {
                throw Failure(Status::usage, "{} is named twice", topology.name_of(node));
            }
        }
    }
    job.request = {
        {"command", "start simulation"},
        {"workload", job.demand.name},
        {"flows", json::array()},
        {"bytes", job.demand.bytes},
        {"sl", options.sl.value_or(0)},
        {"pkey", options.pkey},
        {"seed", job.demand.seed},
        {"faults", faults_of(scenario)},
        {"limit", fabric::parse_time(options.time, "--time").count()},
        {"switch_delay", fabric::parse_time(options.switch_delay, "--switch-delay", true).count()},
        {"adapter_delay", fabric::parse_time(options.adapter_delay, "--hca-delay", true).count()}};
    for (const simulator::Outcome& flow : job.demand.flows) {
        job.request["flows"].push_back({flow.host, flow.to.value_or(0), flow.bytes,
                                        flow.sl ? json(*flow.sl) : json(), flow.start.count()});
    }
    return job;
}

/// Takes from the subnet managers what the simulation needs, stops them, and starts it. Returns
/// false if their routes are not those that were asked for.
bool start_simulation(const Lab& lab, const Plan& plan, const SimOptions& options, Job& job) {
    for (const ManagerPlan* each : plan.managers()) {
        const OpenSm manager{lab, plan, *each};
        manager.wait_for_sweep();
        if (manager.log().find("SUBNET UP") == std::string::npos) {
            throw Failure(Status::lab, "OpenSM could not configure the fabric; see {}",
                          lab.command("logs"));
        }
        if (manager.fallback()) {
            return false;
        }
    }
    const Participants hosts{lab, job.demand.name, job.hosts, job.hosts.empty()};
    std::ranges::for_each(hosts.notes(), say);
    job.request["hosts"] = hosts.indexes();
    // Left to itself, Debian's OpenSM gives every path SL 0, and asking takes as long as
    // simulating.
    const bool asks =
        !options.sl && (!plan.manager.config.empty() || !plan.manager.program.empty());
    const Participants::Sls sls =
        asks ? hosts.ask_for_sls(peers_in(job.demand, hosts.size()), PKey(options.pkey))
             : Participants::Sls{};
    if (!sls.are_known) {
        throw Failure(Status::lab,
                      "OpenSM does not tell the paths' service levels; see {}, or give --sl",
                      lab.command("logs"));
    }
    for (const ManagerPlan* each : plan.managers()) {
        OpenSm{lab, plan, *each}.stop();
    }
    ask_fabric(lab, job.request, sls.file.get());
    return true;
}

json simulate(const Lab& lab, const Launch& launch) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point began = Clock::now();
    const auto seconds = [=] {
        return std::chrono::duration<double>{Clock::now() - began}.count();
    };
    for (double next_word = 1;; launch.check()) {
        const json progress = ask_fabric(lab, {{"command", "advance simulation"}});
        if (progress["goes_on"] == false) {
            break;
        }
        if (seconds() >= next_word) {
            say(std::format("{:.1f} simulated µs, and {} of {} tasks have ended ({:.0f} s)",
                            progress["time_us"].get<double>(), text_of(progress["ended"]),
                            text_of(progress["tasks"]), seconds()));
            next_word += std::clamp(next_word / 4, 1.0, 10.0);
        }
    }
    const double taken = seconds();
    json result = ask_fabric(lab, {{"command", "report simulation"}});
    say(std::format("{} packet-hops in {:.3f} s", text_of(result["packet_hops"]), taken));
    return result;
}

size_t count_tasks(const json& result, std::string_view state) {
    return std::ranges::count_if(result["tasks"],
                                 [=](const json& task) { return task["state"] == state; });
}

void print_result(const json& result) {
    std::cout << std::format("{:.3f} simulated µs on {} hosts: {} tasks done, {} unfinished, {} "
                             "failed; {} packets dropped\n",
                             result["time_us"].get<double>(), text_of(result["hosts"]),
                             count_tasks(result, "done"), count_tasks(result, "unfinished"),
                             count_tasks(result, "failed"), text_of(result["dropped_packets"]));
    if (result["paused_us"] != 0 || result["ecn_marks"] != 0) {
        std::cout << std::format(
            "ports were paused for {:.3f} µs in all, and {} packets were marked\n",
            result["paused_us"].get<double>(), text_of(result["ecn_marks"]));
    }
    std::cout << '\n';
    const Arguments shares{"min", "p50", "p90", "p99", "p99.9", "max"};
    std::vector<Arguments> rows{{"SIMULATED"}};
    append(rows.back(), shares);
    for (const auto& [title, key, scale] : {std::tuple{"completion (us)", "completion_us", 1},
                                            {"goodput (Gb/s)", "goodput_gbps", 1},
                                            {"packet latency (us)", "packet_latency_us", 1},
                                            {"link use (%)", "link_use", 100}}) {
        rows.push_back({title});
        for (const std::string& share : shares) {
            const json& value = result[key][share];
            rows.back().push_back(
                value.is_null() ? "-" : std::format("{:.2f}", scale * value.get<double>()));
        }
    }
    print_table(rows);
}

int run_simulation(SimOptions& options, const Invocation& invocation) {
    if (!options.picture.empty()) {
        check_picture(options.picture);
    }
    Job job;
    json result;
    options.launch.vet = [&](const fabric::Topology& topology, const Plan& /*plan*/) {
        job = make_job(options, topology);
    };
    // For the fabric, whose ports and packets are too many for the TLB.
    setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
    const Lab lab{std::format("sim-{}", getpid())};
    const int status = options.launch.with_lab(lab, [&](const Plan& plan, Tether& /*tether*/) {
        const bool has_started = start_simulation(lab, plan, options, job);
        if (has_started) {
            result = simulate(lab, options.launch);
            result.update({{"version", 1},
                           {"name", options.name ? json(*options.name) : json{}},
                           {"topology", plan.topology},
                           {"workload", options.workload},
                           {"seed", job.demand.seed}});
        } else {
            say("nothing is simulated, since the routes are not those of the engine that was asked "
                "for; to allow that, add \",minhop\" to routing_engine");
        }
        lab.stop();
        lab.remove();
        return has_started ? 0 : 1;
    });
    if (status != 0) {
        return status;
    }
    invocation.json ? print_json(result) : print_result(result);
    if (!options.picture.empty()) {
        result["name"] = options.name.value_or(options.workload);
        plot(json::array({result}), options.picture);
    }
    const bool was_cut_short =
        (result["time_us"].get<double>() * 1e3) + 1 > job.request["limit"].get<double>();
    return count_tasks(result, "failed") +
                       (was_cut_short ? 0 : count_tasks(result, "unfinished")) ==
                   0
               ? 0
               : 1;
}

} // namespace

void add_sim(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<SimOptions>();
    CLI::App& command = add_command(
        app, invocation, "sim",
        "Run a workload with no guest, in virtual time; exits with 1 if any of it fails or sticks",
        [=, &invocation] { return run_simulation(*options, invocation); });
    options->launch.add_without_guests(command);
    const auto add = [&](const std::string& name, auto& value, const std::string& type,
                         const std::string& help) {
        return command.add_option(name, value, help)->type_name(type);
    };
    add("workload", options->workload, "", "A CSV file of flows, or " + list_workloads())
        ->required();
    add("host", options->hosts, "", "Those that take part, in order (default: every host's HCAs)");
    add("--bytes", options->bytes, "SIZE", "Of each flow, or of an all-reduce")
        ->capture_default_str();
    add("--sl", options->sl, "N", "The service level (default: each path's own)")
        ->check(CLI::Range(0, 15).description(""));
    add("--pkey", options->pkey, "N", "The partition (default: 0x7fff)")
        ->check(CLI::Range(1, 0xffff).description(""));
    add("--seed", options->seed, "N",
        "For a permutation and for faults (default: the scenario's, or 1)");
    add("--scenario", options->scenario, "FILE", "Faults, whose times are simulated");
    add("--time", options->time, "T", "Stop after this much simulated time")->capture_default_str();
    add("--switch-delay", options->switch_delay, "T", "What a switch adds")->capture_default_str();
    add("--hca-delay", options->adapter_delay, "T", "What an HCA adds, in sending and in receiving")
        ->capture_default_str();
    add("--name", options->name, "TEXT", "What plots call this run");
    add("--plot", options->picture, "FILE", "Also draw the result, as SVG, PNG or PDF");
    add_json_flag(command, invocation);
    options->launch.limit.add_to(command, "In real time");
}

} // namespace weft::cli
