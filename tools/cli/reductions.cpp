// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "cli/command.hpp"

namespace weft::cli {

void add_reductions(CLI::App& app, Invocation& invocation) {
    add_json_flag(
        add_lab_command(
            app, invocation, "reductions", "Show the switches' reduction trees, and their work",
            [&invocation] {
                const nlohmann::json answer =
                    ask_fabric(invocation.lab(), {{"command", "reductions"}});
                std::vector<std::vector<std::string>> rows{
                    {"SWITCH", "TREES", "MADE", "CONTRIBUTIONS", "BYTES", "REDUCTIONS", "REPEATS"}};
                for (const nlohmann::json& each : answer["switches"]) {
                    rows.push_back({text_of(each["name"]), std::to_string(each["trees"].size())});
                    for (const char* key :
                         {"trees_made", "contributions", "bytes", "reductions", "repeats"}) {
                        rows.back().push_back(text_of(each[key]));
                    }
                }
                invocation.json ? print_json(answer) : print_table(rows);
                return 0;
            }),
        invocation);
}

} // namespace weft::cli
