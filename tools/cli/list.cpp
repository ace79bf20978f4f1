// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::cli {
namespace {

int list_labs(const Invocation& invocation) {
    nlohmann::json labs = nlohmann::json::array();
    std::vector<std::vector<std::string>> rows{{"LAB", "STATE", "TOPOLOGY", "GUESTS"}};
    for (const lab::Lab& lab : lab::Lab::all()) {
        const lab::Plan plan = lab.plan();
        const std::string state = lab.state(plan);
        lab::Arguments guests;
        std::ranges::transform(plan.guests, std::back_inserter(guests), &lab::Guest::name);
        labs.push_back({{"name", lab.name()},
                        {"state", state},
                        {"topology", plan.topology},
                        {"guests", guests}});
        rows.push_back({lab.name(), state, plan.topology, boost::join(guests, " ")});
    }
    invocation.json ? print_json({{"labs", labs}}) : print_table(rows);
    return 0;
}

} // namespace

void add_list_labs(CLI::App& app, Invocation& invocation) {
    add_json_flag(add_command(app, invocation, "list", "List your running labs",
                              [&invocation] { return list_labs(invocation); }),
                  invocation);
}

} // namespace weft::cli
