// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/logs.hpp"
#include "cli/command.hpp"

namespace weft::cli {

void add_logs(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::GetLogs>();
    CLI::App& command =
        add_lab_command(app, invocation, "logs",
                        "Print what the lab's processes, its guests' consoles and OpenSM have said",
                        [=, &invocation] {
                            // The files outlast the lab, but only the lab knows a guest's other
                            // names.
                            const lab::LabFolder lab = invocation.lab();
                            Json logs = api::encode(read_logs(lab, request->node));
                            if (request->node && logs["logs"].empty()) {
                                logs = ask(lab, *request);
                            }
                            invocation.json ? print_json(logs) : print_logs(std::cout, logs);
                            return 0;
                        });
    add_operand(command, "node", request->node, "Only this guest's");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
