// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "cli/command.hpp"
#include "topology/parse.hpp"

namespace weft::cli {
namespace {

using namespace lab;
using nlohmann::json;

constexpr const char* shared_words = R"(
Each also takes:
  at=2s  after=PACKETS  for=500ms (but not counters or fatal)
  qp=N  lane=0..7|15|data  direction=in|out|both
  opcode=send|write|read|read-response|atomic|atomic-ack|ack|NUMBER)";

int report_faults(const json& answer, bool as_json) {
    std::vector<std::vector<std::string>> rows{{"ID", "STATE", "HITS", "FAULT"}};
    for (const json& fault : answer["faults"]) {
        rows.push_back({text_of(fault["id"]), text_of(fault["state"]), text_of(fault["hits"]),
                        text_of(fault["fault"])});
    }
    as_json ? print_json(answer) : print_table(rows);
    return 0;
}

struct FaultOptions {
    Arguments words;
    std::string scenario;
    std::vector<unsigned> ids;
};

int add_given_faults(const Invocation& invocation, const FaultOptions& options) {
    if (options.words.empty() == options.scenario.empty()) {
        throw Failure(
            Status::usage,
            R"(give a fault, such as "loss switch1:1 rate=1%", or --scenario FILE; see "weft fault add --help")");
    }
    // All in one pair of quotes, as in a scenario.
    const Arguments words =
        options.words.size() == 1 ? fabric::split(options.words.front(), " ") : options.words;
    const json answer =
        add_faults(invocation.lab(), options.words.empty() ? Scenario::load(options.scenario)
                                                           : Scenario{.entries = {{words}}});
    if (invocation.json) {
        print_json(answer);
    } else {
        for (const json& fault : answer["faults"]) {
            print_json(fault["id"]);
        }
    }
    return 0;
}

} // namespace

void add_fault(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<FaultOptions>();
    CLI::App& group = add_group(app, invocation, "fault", "Break the fabric or an HCA on purpose");

    CLI::App& add =
        add_lab_command(group, invocation, "add", "Add a fault, and print its ID",
                        [=, &invocation] { return add_given_faults(invocation, *options); });
    add.add_option("fault", options->words, "Its kind, its target, and words")->type_name("");
    add.add_option("--scenario", options->scenario, "Add all of this file's instead")
        ->type_name("FILE");
    add.footer("Faults:\n" + faults::describe_kinds() + shared_words);

    add_lab_command(group, invocation, "list", "Show each fault's state, and how often it has hit",
                    [=, &invocation] {
                        const json request{{"command", "list faults"}, {"ids", options->ids}};
                        return report_faults(ask_fabric(invocation.lab(), request),
                                             invocation.json);
                    })
        .add_option("id", options->ids, "Only these")
        ->type_name("");
    add_lab_command(group, invocation, "clear", "End faults, report them, and forget them",
                    [=, &invocation] {
                        return report_faults(clear_faults(invocation.lab(), options->ids),
                                             invocation.json);
                    })
        .add_option("id", options->ids, "Only these")
        ->type_name("");
    for (CLI::App* command : group.get_subcommands({})) {
        add_json_flag(*command, invocation);
    }
}

} // namespace weft::cli
