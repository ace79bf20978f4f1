// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"
#include "config/host_checks.hpp"

namespace weft::cli {
namespace {

int examine(const Invocation& invocation, const lab::LabOptions& options) {
    const lab::Plan plan =
        lab::Plan::from(usual_topology, lab::Source::load(usual_topology), options);
    const std::vector<lab::Finding> findings = examine_host(plan);
    const bool ready = std::ranges::all_of(findings, &lab::Finding::ok);
    Table rows;
    for (const lab::Finding& finding : findings) {
        rows.push_back({finding.ok ? "ok" : "PROBLEM", finding.name, finding.detail});
        if (finding.fix) {
            rows.push_back({"", "", "To fix it: " + *finding.fix});
        }
    }
    invocation.json ? print_json({{"ready", ready}, {"checks", api::encode(findings)}})
                    : print_table(rows);
    return ready ? 0 : 1;
}

} // namespace

void add_doctor(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<lab::LabOptions>();
    CLI::App& command = add_command(app, invocation, "doctor",
                                    "Check that this machine can run a lab; exits with 1 if not",
                                    [=, &invocation] { return examine(invocation, *options); });
    add_table_option(command, "accel", options->accel);
    add_table_option(command, "native", options->native);
    command.get_option("--native")
        ->description("Also check what native hosts need")
        ->type_name("all");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
