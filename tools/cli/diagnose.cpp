// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/telemetry.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

int report_diagnosis(const Json& diagnosis, bool as_json) {
    if (as_json) {
        print_json(diagnosis);
    } else {
        for (const Json& finding : diagnosis["findings"]) {
            std::cout << weft::format("{} at {}: {}\n", text_of(finding["kind"]),
                                      text_of(finding["place"]), text_of(finding["message"]));
        }
        for (const Json& matter : diagnosis["unchecked"]) {
            say("not checked: " + text_of(matter));
        }
    }
    return diagnosis["healthy"] == true ? 0 : 1;
}

} // namespace

void add_diagnose(CLI::App& app, Invocation& invocation) {
    const auto [command, request] = add_request<api::GetDiagnosis>(
        app, invocation, "diagnose",
        "Name what is wrong and where, from counters and tables; exits with 1 if anything is",
        report_diagnosis);
    add_value(command, "--time", request.time, "T",
              "How long to watch the counters (default: 2s, or 7s if a link has been down)");
}

} // namespace weft::cli
