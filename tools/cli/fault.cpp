// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "config/scenario.hpp"

namespace weft::cli {
namespace {

constexpr const char* shared_words = R"(
Each also takes:
  at=2s  after=PACKETS  send=N  for=500ms (but not counters or fatal)
  qp=N|user  lane=0..7|15|data  direction=in|out|both
  opcode=send|write|read|read-response|atomic|atomic-ack|ack|NUMBER)";

int report_faults(const Json& reply, bool as_json) {
    Table rows{{"ID", "STATE", "HITS", "FAULT"}};
    add_rows(rows, reply["faults"], {"id", "state", "hits", "fault"});
    as_json ? print_json(reply) : print_table(rows);
    return 0;
}

int add_given_faults(const Invocation& invocation, api::AddFaults request,
                     const std::string& scenario_file) {
    if (request.fault.has_value() == !scenario_file.empty()) {
        refuse(
            R"(give a fault, such as "loss switch1:1 rate=1%", or --scenario FILE; see "weft fault add --help")");
    }
    if (!request.fault) {
        const lab::Scenario scenario = lab::Scenario::load(scenario_file);
        request = {.scenario = unless_empty(scenario.entries), .seed = scenario.seed};
    }
    const Json reply = request.fault || request.scenario ? ask(invocation.lab(), request)
                                                         : api::encode(api::Faults{});
    if (invocation.json) {
        print_json(reply);
    } else {
        for (const Json& fault : reply["faults"]) {
            print_json(fault["id"]);
        }
    }
    return 0;
}

} // namespace

void add_fault(CLI::App& app, Invocation& invocation) {
    CLI::App& group =
        add_group(app, invocation, "fault", "Break the fabric, an HCA or a verb on purpose");
    const auto request = std::make_shared<api::AddFaults>();
    const auto scenario_file = std::make_shared<std::string>();
    CLI::App& add = add_lab_command(
        group, invocation, "add", "Add a fault, and print its ID",
        [=, &invocation] { return add_given_faults(invocation, *request, *scenario_file); });
    add_operand(add, "fault", request->fault, "Its kind, its target, and words");
    add_value(add, "--scenario", *scenario_file, "FILE", "Add all of this file's instead");
    add.footer("Faults:\n" + faults::describe_kinds() + shared_words);
    add_json_flag(add, invocation);

    const auto [list, listed] = add_request<api::GetFaults>(
        group, invocation, "list", "Show each fault's state, and how often it has hit",
        report_faults);
    add_operand(list, "id", listed.id, "Only these");
    const auto [clear, cleared] = add_request<api::ClearFaults>(
        group, invocation, "clear", "End faults, report them, and forget them", report_faults);
    add_operand(clear, "id", cleared.id, "Only these");
}

} // namespace weft::cli
