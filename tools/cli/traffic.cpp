// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "cli/launch.hpp"
#include "hosts/patterns.hpp"
#include "supervisor/participants.hpp"
#include "topology/parse.hpp"

#include <poll.h>

namespace weft::cli {
namespace {

using namespace lab;
using nlohmann::json;

struct TrafficOptions {
    std::string pattern;
    Arguments nodes;
    std::optional<std::string> bytes;
    std::optional<std::string> message_size;
    std::string time;
    std::optional<unsigned> sl;
    unsigned pkey = 0x7fff;
    unsigned seed = 1;
    std::optional<unsigned> job;
};

json start_job(const Lab& lab, const TrafficOptions& options, uint64_t usual_bytes) {
    json request{{"command", "start traffic"},
                 {"pattern", options.pattern},
                 {"bytes", options.bytes
                               ? fabric::parse_size(*options.bytes, "--bytes", uint64_t{1} << 60)
                               : usual_bytes},
                 {"pkey", options.pkey},
                 {"seed", options.seed}};
    if (options.message_size) {
        request["message_size"] =
            fabric::parse_size(*options.message_size, "--message-size", 1 << 20);
    }
    // An incast's receiver alone is too few.
    const Participants hosts{lab, options.pattern, options.nodes,
                             options.nodes.size() <= (options.pattern == "incast" ? 1 : 0)};
    std::ranges::for_each(hosts.notes(), say);
    request["hosts"] = hosts.indexes();
    if (options.sl) {
        request["sl"] = *options.sl;
        return ask_fabric(lab, request);
    }
    const Participants::Sls sls = hosts.ask_for_sls(
        software::peers_in(software::make_pairs(options.pattern, hosts.size(), options.seed),
                           hosts.size()),
        PKey(options.pkey));
    json job = ask_fabric(lab, request, sls.file.get());
    if (!sls.are_known) {
        warn("no subnet manager tells some paths' service levels, so their flows use SL 0");
    }
    return job;
}

json ask_about(const Lab& lab, const char* command, std::optional<unsigned> job) {
    return ask_fabric(lab,
                      job ? json{{"command", command}, {"job", *job}} : json{{"command", command}});
}

/// Returns the exit status: 1 if any flow has failed.
int report_flows(const json& answer, bool as_json) {
    std::vector<std::vector<std::string>> rows{
        {"JOB", "FROM", "TO", "SL", "STATE", "BYTES", "SECONDS", "Gb/s"}};
    bool failed = false;
    for (const json& flow : answer["flows"]) {
        const double seconds = flow["seconds"];
        failed |=
            flow["state"] != "running" && flow["state"] != "done" && flow["state"] != "stopped";
        rows.push_back(
            {text_of(flow["job"]), text_of(flow["from"]), text_of(flow["to"]), text_of(flow["sl"]),
             text_of(flow["state"]), text_of(flow["bytes"]), std::format("{:.3f}", seconds),
             seconds == 0 ? "-"
                          : std::format("{:.3f}", flow["bytes"].get<double>() * 8e-9 / seconds)});
    }
    as_json ? print_json(answer) : print_table(rows);
    return failed ? 1 : 0;
}

int run_job(const Invocation& invocation, const TrafficOptions& options) {
    using Clock = std::chrono::steady_clock;
    const Lab lab = invocation.lab();
    const Clock::time_point end = options.time.empty()
                                      ? Clock::time_point::max()
                                      : Clock::now() + fabric::parse_time(options.time, "--time");
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    const unsigned job =
        start_job(lab, options, options.time.empty() ? 16 << 20 : UINT64_MAX)["job"];
    for (pollfd signalled{.fd = signals.get(), .events = POLLIN};
         Clock::now() < end && poll(&signalled, 1, 20) == 0;) {
        if (ask_about(lab, "count traffic", job)["running"] == 0) {
            break;
        }
    }
    const int status = report_flows(ask_about(lab, "stop traffic", job), invocation.json);
    const int signal = take_signal(signals);
    return signal != 0 ? 128 + signal : status;
}

void add_flow_options(CLI::App& command, TrafficOptions& options, const std::string& usual_bytes) {
    command
        .add_option("pattern", options.pattern,
                    "Who sends to whom: the first to the second and so on; all to the first; each "
                    "to the next; each to a random other; each to all")
        ->type_name("")
        ->required()
        ->check(CLI::IsMember({"pairs", "incast", "ring", "permutation", "all-to-all"}));
    command.add_option("node", options.nodes, "The hosts (default: every HCA that has no VM)")
        ->type_name("");
    command
        .add_option("--bytes", options.bytes,
                    "For each flow, such as 1G (default: " + usual_bytes + ")")
        ->type_name("SIZE");
    command.add_option("--message-size", options.message_size, "Up to 1M (default: 64K)")
        ->type_name("SIZE");
    command.add_option("--sl", options.sl, "The service level (default: each path's own)")
        ->type_name("N")
        ->check(CLI::Range(0, 15).description(""));
    command.add_option("--pkey", options.pkey, "The partition (default: 0x7fff)")
        ->type_name("N")
        ->check(CLI::Range(1, 0xffff).description(""));
    command.add_option("--seed", options.seed, "For a permutation")->type_name("N");
}

} // namespace

void add_traffic(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<TrafficOptions>();
    CLI::App& group = add_group(app, invocation, "traffic",
                                "Have hosts that have no VM send each other checked RDMA writes");
    CLI::App& run = add_lab_command(group, invocation, "run",
                                    "Send, wait, and report each flow; exits with 1 if any failed",
                                    [=, &invocation] { return run_job(invocation, *options); });
    add_flow_options(run, *options, "16M, or no end with --time");
    run.add_option("--time", options->time, "Stop after this long, such as 5s")->type_name("T");
    CLI::App& start = add_lab_command(
        group, invocation, "start", "Start a job of flows, and print its number", [=, &invocation] {
            const json job = start_job(invocation.lab(), *options, UINT64_MAX);
            print_json(invocation.json ? job : job["job"]);
            return 0;
        });
    add_flow_options(start, *options, "no end");
    for (const auto& [name, command, summary] :
         {std::tuple{"list", "list traffic", "Report each flow so far"},
          {"stop", "stop traffic", "End flows, report them, and forget them"}}) {
        add_lab_command(group, invocation, name, summary,
                        [=, &invocation] {
                            return report_flows(ask_about(invocation.lab(), command, options->job),
                                                invocation.json);
                        })
            .add_option("job", options->job, "Only this one")
            ->type_name("");
    }
    for (CLI::App* command : group.get_subcommands({})) {
        add_json_flag(*command, invocation);
    }
}

} // namespace weft::cli
