// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/telemetry.hpp"
#include "cli/launch.hpp"
#include "diagnosis/saved_sweep.hpp"

namespace weft::cli {
namespace {

struct DiagnoseOptions {
    api::GetDiagnosis request;
    std::string topology;
    Arguments sweeps;
    lab::LabOptions given;
};

Json diagnose_files(const DiagnoseOptions& options) {
    if (options.request.time) {
        refuse("--time is for a running lab, and not for files");
    }
    lab::Source source =
        lab::Source::load(options.topology, options.given, lab::Source::to_examine);
    std::ranges::for_each(source.warnings, warn);
    std::vector<telemetry::SavedSweep> sweeps;
    for (const std::string& file : options.sweeps) {
        sweeps.push_back(
            {file == "-" ? "standard input" : printable(file),
             read_users_file(file == "-" ? "/dev/stdin" : file, lab::longest_topology_file)});
    }
    telemetry::DiagnosisInput input = read_saved_sweeps(std::move(source.topology), sweeps);
    if (source.state != daemon::SavedState{}) {
        input.gaps.emplace_back(R"(the state that the lab file holds, which needs "weft up")");
    }
    const telemetry::Findings findings = diagnose(input);
    return api::encode(api::Diagnosis{findings.empty(), findings, find_unchecked(input)});
}

int report_diagnosis(const Json& diagnosis, bool as_json) {
    if (as_json) {
        print_json(diagnosis);
    } else {
        print_findings(diagnosis["findings"]);
        for (const Json& matter : diagnosis["unchecked"]) {
            say("not checked: " + text_of(matter));
        }
    }
    return diagnosis["healthy"] == true ? 0 : 1;
}

} // namespace

void add_diagnose(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<DiagnoseOptions>();
    CLI::App& command = add_lab_command(
        app, invocation, "diagnose",
        "Name what is wrong and where, in the lab or in a real fabric; exits with 1 if anything is",
        [=, &invocation] {
            return report_diagnosis(options->topology.empty()
                                        ? ask(invocation.lab(), options->request)
                                        : diagnose_files(*options),
                                    invocation.json);
        });
    add_operand(command, "topology", options->topology, "A fabric to judge in place of the lab");
    add_operand(command, "sweep", options->sweeps,
                "What ibqueryerrors or perfquery printed there; of two, the earlier first")
        ->expected(0, 2);
    add_value(command, "--time", options->request.time, "T",
              "How long to watch the counters (default: 2s, or 7s if a link has been down)");
    add_table_option(command, "node-name-map", options->given.node_name_map);
    add_json_flag(command, invocation);
}

} // namespace weft::cli
