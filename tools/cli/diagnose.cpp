// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "supervisor/readings.hpp"
#include "topology/parse.hpp"

namespace weft::cli {
namespace {

using nlohmann::json;

json describe_diagnosis(const telemetry::DiagnosisInput& input,
                        const telemetry::Findings& findings) {
    constexpr std::array states{"inactive", "discovering", "standby", "master", "silent"};
    json result{{"healthy", findings.empty()},
                {"findings", json::array()},
                {"unchecked", find_unchecked(input)},
                {"subnet_managers", json::array()}};
    for (const auto& [kind, place, message, related] : findings) {
        result["findings"].push_back(
            {{"kind", kind}, {"place", place}, {"message", message}, {"related", related}});
    }
    for (const telemetry::Manager& manager : input.managers) {
        result["subnet_managers"].push_back({{"place", name_of_manager(input.after, manager.port)},
                                             {"state", states.at(manager.state)},
                                             {"priority", manager.priority}});
    }
    return result;
}

} // namespace

void add_diagnose(CLI::App& app, Invocation& invocation) {
    const auto time = std::make_shared<std::optional<std::string>>();
    CLI::App& command = add_lab_command(
        app, invocation, "diagnose",
        "Name what is wrong and where, from counters and tables; exits with 1 if anything is",
        [=, &invocation] {
            const telemetry::DiagnosisInput input = gather_diagnosis_input(
                invocation.lab(),
                *time ? std::optional{fabric::parse_time(**time, "--time")} : std::nullopt);
            const telemetry::Findings findings = diagnose(input);
            if (invocation.json) {
                print_json(describe_diagnosis(input, findings));
            } else {
                for (const telemetry::Finding& finding : findings) {
                    std::cout << std::format("{} at {}: {}\n", finding.kind, finding.place,
                                             finding.message);
                }
                for (const std::string& matter : find_unchecked(input)) {
                    say("not checked: " + matter);
                }
            }
            return findings.empty() ? 0 : 1;
        });
    command
        .add_option("--time", *time,
                    "How long to watch the counters (default: 2s, or 7s if a link has been down)")
        ->type_name("T");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
