// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/traffic.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

/// Returns the exit status: 1 if any flow has failed.
int report_flows(const Json& answer, bool as_json) {
    Table rows{{"JOB", "FROM", "TO", "SL", "STATE", "BYTES", "SECONDS", "Gb/s"}};
    bool failed = false;
    for (const Json& flow : answer["flows"]) {
        const double seconds = flow["seconds"];
        failed |=
            flow["state"] != "running" && flow["state"] != "done" && flow["state"] != "stopped";
        rows.push_back(
            {text_of(flow["job"]), text_of(flow["from"]), text_of(flow["to"]), text_of(flow["sl"]),
             text_of(flow["state"]), text_of(flow["bytes"]), weft::format("{:.3f}", seconds),
             seconds == 0 ? "-"
                          : weft::format("{:.3f}", flow["bytes"].get<double>() * 8e-9 / seconds)});
    }
    as_json ? print_json(answer) : print_table(rows);
    return failed ? 1 : 0;
}

int report_job(const Json& job, bool as_json) {
    print_json(as_json ? job : job["job"]);
    return 0;
}

int run_traffic(const Invocation& invocation, api::StartTraffic request, const api::Text& time) {
    using Clock = std::chrono::steady_clock;
    const lab::LabFolder lab = invocation.lab();
    const Clock::time_point end =
        time ? Clock::now() + parse_time(*time, "--time") : Clock::time_point::max();
    request.bytes = request.bytes || time ? request.bytes : "16M";
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    const unsigned job = ask(lab, request)["job"];
    int signal = 0;
    for (api::Pending flows{lab, api::WaitForTraffic{job}};
         signal == 0 && Clock::now() < end && !flows.poll(std::chrono::milliseconds{20});) {
        signal = take_signal(signals);
    }
    const int status = report_flows(ask(lab, api::StopTraffic{job}), invocation.json);
    return signal != 0 ? 128 + signal : status;
}

void add_flow_options(CLI::App& command, api::StartTraffic& request,
                      const std::string& usual_bytes) {
    add_operand(command, "pattern", request.pattern,
                "Who sends to whom: the first to the second and so on; all to the first; each "
                "to the next; each to a random other; each to all")
        ->required()
        ->check(CLI::IsMember({"pairs", "incast", "ring", "permutation", "all-to-all"}));
    add_operand(command, "node", request.nodes, "The hosts (default: every HCA that has no VM)");
    add_value(command, "--bytes", request.bytes, "SIZE",
              "For each flow, such as 1G (default: " + usual_bytes + ")");
    add_value(command, "--message-size", request.message_size, "SIZE", "Up to 1M (default: 64K)");
    add_value(command, "--sl", request.sl, "N", "The service level (default: each path's own)")
        ->check(CLI::Range(0, 15).description(""));
    add_value(command, "--pkey", request.pkey, "N", "The partition (default: 0x7fff)")
        ->check(CLI::Range(1, 0xffff).description(""));
    add_value(command, "--seed", request.seed, "N", "For a permutation");
}

} // namespace

void add_traffic(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "traffic",
                                "Have hosts that have no VM send each other checked RDMA writes");
    const auto request = std::make_shared<api::StartTraffic>();
    const auto time = std::make_shared<api::Text>();
    CLI::App& run = add_lab_command(
        group, invocation, "run", "Send, wait, and report each flow; exits with 1 if any failed",
        [=, &invocation] { return run_traffic(invocation, *request, *time); });
    add_flow_options(run, *request, "16M, or no end with --time");
    add_value(run, "--time", *time, "T", "Stop after this long, such as 5s");
    add_json_flag(run, invocation);

    const auto [start, started] = add_request<api::StartTraffic>(
        group, invocation, "start", "Start a job of flows, and print its number", report_job);
    add_flow_options(start, started, "no end");
    const auto [list, listed] = add_request<api::GetTraffic>(
        group, invocation, "list", "Report each flow so far", report_flows);
    add_operand(list, "job", listed.job, "Only this one");
    const auto [stop, stopped] = add_request<api::StopTraffic>(
        group, invocation, "stop", "End flows, report them, and forget them", report_flows);
    add_operand(stop, "job", stopped.job, "Only this one");
}

} // namespace weft::cli
