// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/routes.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

int report_reductions(const Json& reply, bool as_json) {
    Json switches = reply["switches"];
    for (Json& each : switches) {
        each["trees"] = each["trees"].size();
    }
    Table rows{{"SWITCH", "TREES", "MADE", "CONTRIBUTIONS", "BYTES", "REDUCTIONS", "REPEATS"}};
    add_rows(rows, switches,
             {"name", "trees", "trees_made", "contributions", "bytes", "reductions", "repeats"});
    as_json ? print_json(reply) : print_table(rows);
    return 0;
}

} // namespace

void add_reductions(CLI::App& app, Invocation& invocation) {
    add_request<api::GetReductions>(app, invocation, "reductions",
                                    "Show the switches' reduction trees, and their work",
                                    report_reductions);
}

} // namespace weft::cli
