// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "config/scenario.hpp"

namespace weft::cli {
namespace {

constexpr const char* shared_words = R"(  random [count=N] [seed=N]

Each but the last also takes:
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
        request = {.scenario = unless_empty(scenario.entries),
                   .seed = scenario.seed,
                   .hidden = request.hidden};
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

int report_marks(const Json& reply, bool as_json) {
    bool is_right = reply["still_hidden"] == 0;
    for (const Json& mark : reply["marks"]) {
        is_right &= !mark["fault"].is_null();
        if (!as_json) {
            std::cout << printable(text_of(mark["place"]) +
                                   (mark["fault"].is_null()
                                        ? ": wrong"
                                        : ": right, it was " + text_of(mark["fault"])))
                      << '\n';
        }
    }
    if (as_json) {
        print_json(reply);
    } else if (reply["still_hidden"] != 0) {
        say(weft::format(R"(faults still hidden: {}; "weft fault clear" gives up, and shows them)",
                         text_of(reply["still_hidden"])));
    }
    return is_right ? 0 : 1;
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
    add.add_flag("--hidden", request->hidden,
                 R"(For a drill: nothing tells of it until "weft fault answer")");
    add.footer("Faults:\n" + faults::describe_kinds() + shared_words);
    add_json_flag(add, invocation);

    const auto [list, listed] = add_request<api::GetFaults>(
        group, invocation, "list", "Show each fault's state, and how often it has hit",
        report_faults);
    add_operand(list, "id", listed.id, "Only these");
    const auto [answer, answered] = add_request<api::AnswerDrill>(
        group, invocation, "answer",
        "Say where the hidden faults are, and be marked; exits with 1 unless that finds just those",
        report_marks);
    add_operand(answer, "place", answered.places, R"(NODE:PORT, a host, a switch, or "sm")")
        ->required();

    const auto [clear, cleared] = add_request<api::ClearFaults>(
        group, invocation, "clear", "End faults, report them, and forget them", report_faults);
    add_operand(clear, "id", cleared.id, "Only these");
}

} // namespace weft::cli
