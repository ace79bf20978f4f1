// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/archive.hpp"
#include "cli/launch.hpp"
#include "cli/plot.hpp"
#include "cli/sim_report.hpp"
#include "config/flows_file.hpp"
#include "config/jobs.hpp"
#include "config/scenario.hpp"
#include "hosts/patterns.hpp"
#include "topology/hostlist.hpp"
#include "workload/generators.hpp"

#include <boost/algorithm/string/join.hpp>
#include <fstream>
#include <unistd.h>

namespace weft::cli {
namespace {

using namespace lab;

struct SimOptions {
    Launch launch;
    api::Simulate request;
    Arguments jobs;
    std::optional<uint64_t> seed;
    std::string scenario;
    std::optional<std::string> name;
    std::string picture;
    std::string timeline;
    bool only_checks = false;
    std::optional<std::pair<uint32_t, uint32_t>> place; ///< the rank, and how many there are
};

struct Prepared {
    api::Simulate request;
    std::vector<workload::Graph> traces;
};

void add_job_options(CLI::App& command, api::SimulatedJob& job) {
    add_operand(command, "workload", job.workload,
                "A file of flows, a trace, or " + boost::join(workload::generator_names(), ", "))
        ->required();
    add_operand(
        command, "host", job.hosts,
        "Those that take part, in order, such as gpu[001-128] (default: every host's HCAs)");
    add_value(command, "--bytes", job.bytes, "SIZE", "Of each flow, or of a collective")
        ->capture_default_str();
    add_value(command, "--preset", job.preset, "none|mpi|nccl",
              "The hosts' software and scale-up link (default: what fits the workload)");
    add_value(command, "--scale-up", job.scale_up, "RATE|none",
              "Bits a second that an accelerator can send within its host");
    add_value(command, "--scale-up-delay", job.scale_up_delay, "T", "What each step there takes");
    add_value(command, "--collective-cost", job.collective_cost, "T",
              "What starting a collective takes");
    add_value(command, "--message-cost", job.message_cost, "T",
              "What software adds to each message from the fabric");
}

api::SimulatedJob parse_job(const std::string& text) {
    api::SimulatedJob job;
    CLI::App parser;
    parser.set_help_flag();
    add_job_options(parser, job);
    try {
        parser.parse(text);
    } catch (const CLI::ParseError& error) {
        refuse("--job {}: {}", quote(text), error.what());
    }
    return job;
}

/// As the lab will find them, if every HCA that has a cable is Active.
std::vector<Candidate> candidates_for(const api::SimulatedJob& job,
                                      const fabric::Topology& topology) {
    std::vector<Candidate> candidates;
    for (const std::string& host : job.hosts.value_or(Arguments{})) {
        const std::vector first{find_adapter(topology, host)};
        for (const uint32_t node :
             hosts::uses_every_hca(job.workload) ? topology.find_host(host) : first) {
            if (node == first.front() || topology.first_cabled_port(node) != 0) {
                candidates.push_back({node, topology.name_of(node)});
            }
        }
    }
    for (uint32_t node = 0; !job.hosts && node < topology.nodes().size(); ++node) {
        if (topology.nodes()[node].is_adapter() && topology.first_cabled_port(node) != 0) {
            candidates.push_back({node, topology.name_of(node)});
        }
    }
    return candidates;
}

/// Checks all that it can up front, since a large fabric takes minutes to start.
Prepared prepare(const SimOptions& options, const fabric::Topology& topology) {
    Prepared prepared{options.request};
    api::Simulate& request = prepared.request;
    const Scenario scenario =
        options.scenario.empty() ? Scenario{} : Scenario::load(options.scenario);
    scenario.check({topology});
    request.scenario = unless_empty(scenario.entries);
    request.seed = options.seed.value_or(scenario.seed.value_or(1));
    request.timeline = !options.timeline.empty();
    parse_time(request.time, "--time");
    parse_time(request.switch_delay, "--switch-delay", true);
    parse_time(request.hca_delay, "--hca-delay", true);
    parse_time(request.adding_delay, "--adding-delay", true);
    if (request.reroute_delay != "never") {
        parse_time(request.reroute_delay, "--reroute-delay", true);
    }

    std::vector jobs{request.base};
    std::ranges::transform(options.jobs, std::back_inserter(jobs), parse_job);
    std::vector<std::vector<Candidate>> candidates;
    Arguments notes;
    for (api::SimulatedJob& job : jobs) {
        job.name = job.workload;
        parse_size(job.bytes, "--bytes", workload::most_bytes);
        job.hosts = unless_empty(expand_hosts(topology, job.hosts.value_or(Arguments{})));
        std::error_code unknown;
        const bool is_file = job.workload.find(',') != std::string::npos &&
                             std::filesystem::exists(job.workload, unknown);
        if (is_file || !workload::names_generator(job.workload)) {
            prepared.traces.push_back(read_workload(job, topology, notes));
        }
        candidates.push_back(candidates_for(job, topology));
    }
    std::ranges::for_each(notes, say);
    request.base = jobs.front();
    request.jobs = unless_empty(std::vector(jobs.begin() + 1, jobs.end()));
    place_jobs(request, std::move(candidates), prepared.traces);
    return prepared;
}

/// Returns null if OpenSM fell back from the routing engine that was asked for.
Json simulate(const LabFolder& lab, const SimOptions& options, Prepared& prepared) {
    const Json status = ask(lab, api::GetLab{});
    for (const Json& manager : status["subnet_managers"]) {
        if (!manager["routing_fallback"].is_null()) {
            say("nothing is simulated, since the routes are not those of the engine that was asked "
                "for; to allow that, add \",minhop\" to routing_engine");
            return {};
        }
    }
    const posix::Fd traces = posix::memory_file("traces");
    const posix::Fd timeline = posix::memory_file("timeline");
    std::vector<int> attachments;
    if (!prepared.traces.empty()) {
        std::ofstream{posix::path_of(traces)} << pack(std::exchange(prepared.traces, {}));
        attachments.push_back(traces.get());
    }
    if (prepared.request.timeline) {
        attachments.push_back(timeline.get());
    }
    Json result =
        api::parse(send(lab, prepared.request, attachments).wait([&] { options.launch.check(); }));
    if (prepared.request.timeline) {
        write_file(options.timeline, read_file(posix::path_of(timeline)));
    }
    return result;
}

/// Every rank but the first only runs its part of the fabric, until weft-rank ends it.
int stand_by(Launch& launch, const LabFolder& lab) {
    return launch.with_lab(lab, [&] { return launch.stand_by(lab); });
}

int run_simulation(SimOptions& options, const Invocation& invocation) {
    // weft-fabric inherits this. Without huge pages, its ports and packets overflow the TLB.
    setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);
    const LabFolder lab{weft::format("sim-{}", getpid())};
    if (const auto [rank, ranks] = options.place.value_or(std::pair{0, 1}); options.place) {
        options.launch.ranks.emplace(rank, ranks);
        if (rank != 0) {
            return options.only_checks ? (options.launch.prepare(), 0)
                                       : stand_by(options.launch, lab);
        }
    }
    if (!options.picture.empty()) {
        check_picture(options.picture);
    }
    if (!options.timeline.empty()) {
        check_can_write(options.timeline);
    }
    Prepared prepared;
    Json result;
    options.launch.vet = [&](const fabric::Topology& topology) {
        prepared = prepare(options, topology);
    };
    if (options.only_checks) {
        options.launch.prepare();
        return 0;
    }
    options.launch.with_lab(lab, [&] { return result = simulate(lab, options, prepared), 0; });
    stop_lab(lab);
    lab.remove();
    if (result.is_null()) {
        return 1;
    }

    result.update({{"version", 1},
                   {"name", api::encode(options.name)},
                   {"topology", options.launch.plan.topology},
                   {"workload", options.request.base.workload},
                   {"seed", prepared.request.seed}});
    invocation.json ? print_json(result) : print_simulation(result);
    if (!options.picture.empty()) {
        result["name"] = options.name.value_or(options.request.base.workload);
        plot(Json::array({result}), options.picture);
    }
    const bool was_cut_short =
        (result["time_us"].get<double>() * 1e3) + 1 >
        static_cast<double>(parse_time(options.request.time, "--time").count());
    return count_tasks(result, "failed") != 0 ||
                   (count_tasks(result, "unfinished") != 0 && !was_cut_short)
               ? 1
               : 0;
}

void add_fabric_options(CLI::App& command, SimOptions& options) {
    api::Simulate& request = options.request;
    add_value(command, "--sl", request.sl, "N", "The service level (default: each path's own)")
        ->check(CLI::Range(0, 15).description(""));
    add_value(command, "--pkey", request.pkey, "N", "The partition (default: 0x7fff)")
        ->check(CLI::Range(1, 0xffff).description(""));
    add_value(command, "--scenario", options.scenario, "FILE", "Faults, whose times are simulated");
    add_value(command, "--reroute-delay", request.reroute_delay, "T|never",
              "From a link's change until the switches have OpenSM's new routes")
        ->capture_default_str();
    add_value(command, "--switch-delay", request.switch_delay, "T", "What a switch adds")
        ->capture_default_str();
    add_value(command, "--adding-delay", request.adding_delay, "T",
              "What a switch takes more, to add a reduction's packets")
        ->capture_default_str();
    add_value(command, "--hca-delay", request.hca_delay, "T",
              "What an HCA adds, in sending and in receiving")
        ->capture_default_str();
}

} // namespace

void add_sim(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<SimOptions>();
    CLI::App& command = add_command(
        app, invocation, "sim",
        "Run a workload with no guest, in virtual time; exits with 1 if any of it fails or sticks",
        [=, &invocation] { return run_simulation(*options, invocation); });
    options->launch.add_to(command, Purpose::simulation);
    add_job_options(command, options->request.base);
    add_list(command, "--job", options->jobs, "'WORKLOAD [HOST]... [OPTION]...'",
             "Another job, beside the first; its options are those from --bytes to --message-cost");
    add_fabric_options(command, *options);
    add_value(command, "--seed", options->seed, "N",
              "For all that is random (default: the scenario's, or 1)");
    add_value(command, "--time", options->request.time, "T", "Stop after this much simulated time")
        ->capture_default_str();
    command.add_flag("--quick", options->request.quick,
                     "Skip steady states, and what has been simulated before");
    command.add_flag("--check", options->only_checks, "Only check the options and the files");
    add_value(command, "--name", options->name, "TEXT", "What plots call this run");
    add_value(command, "--plot", options->picture, "FILE",
              "Also draw the result, as SVG, PNG or PDF");
    add_value(command, "--timeline", options->timeline, "FILE",
              "Also write each rank's operations, for Perfetto");
    command.add_option("--rank", options->place)->delimiter('/')->group("");
    add_json_flag(command, invocation);
    options->launch.limit.add_to(command, "In real time");
}

} // namespace weft::cli
