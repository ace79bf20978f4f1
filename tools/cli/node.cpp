// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/nodes.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

template <class Request>
void add_for_nodes(CLI::App& group, Invocation& invocation, const char* name, const char* summary) {
    const auto [command, request] = add_request<Request>(group, invocation, name, summary);
    add_operand(command, "node", request.nodes, "A switch or host")->required();
}

} // namespace

void add_node(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "node",
                                "Stop, start or add a host or switch while the fabric runs");
    add_for_nodes<api::StopNodes>(group, invocation, "stop",
                                  "Take its power; a switch forgets its tables, and a VM ends");
    add_for_nodes<api::StartNodes>(group, invocation, "start",
                                   "Give it power again, and wait for its guest if it has one");
    add_for_nodes<api::ResetNodes>(group, invocation, "reset", "Stop it and start it");
    add_for_nodes<api::UnplugHcas>(
        group, invocation, "unplug",
        "Take a host's HCAs out, or with HOST/N one of them, while the host runs on");
    add_for_nodes<api::PlugHcas>(group, invocation, "plug", "Put them back");

    const auto wanted = std::make_shared<api::AddNode>();
    api::AddNode& request = *wanted;
    CLI::App& command = add_lab_command(
        group, invocation, "add",
        "Add a host, with no VM, or a switch; or a leaf or a pod like another", [=, &invocation] {
            const Json reply = ask(invocation.lab(), *wanted);
            for (const Json& message : reply["messages"]) {
                std::cerr << text_of(message) << '\n';
            }
            return 0;
        });
    add_operand(command, "name", request.name, "Its name")->required();
    add_operand(command, "setting", request.settings,
                "Any of ports=N, hcas=N, speed=NDR and width=4x");
    command.add_flag("--switch", request.switch_, "A switch, by default of 36 ports");
    add_value(command, "--like", request.like, "SWITCH",
              "A copy of that switch, with its hosts and its cables to other switches");
    command.add_flag("--pod", request.pod, "With --like, a copy of that switch's whole pod");
    add_list(command, "--cable", request.cables, "NODE:PORT", "Cable its next port to this one");
}

} // namespace weft::cli
