// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/nodes.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

constexpr const char* cable_words =
    "speed=NDR, width=2x, mtu=2048, rate=1G|line|unlimited, length=3m, copper or optical";

int report_links(const Json& reply, bool as_json) {
    if (as_json) {
        print_json(reply);
    } else if (!reply["ports"].empty()) {
        print_ports(reply["ports"]);
    }
    return 0;
}

int report_plugged(const Json& reply, bool as_json) {
    for (const Json& port : reply["enabled"]) {
        say(weft::format("{} was disabled, and is now enabled", text_of(port)));
    }
    for (const Json& port : reply["ports"]) {
        if (port["state"] == "Down") {
            warn(weft::format("{} is still down: one end has no power, no driver or no rate in "
                              "common with the other, or a fault holds it",
                              text_of(port["name"])));
        }
    }
    return report_links(reply, as_json);
}

template <class Request>
void add_for_cables(CLI::App& group, Invocation& invocation, const char* name, const char* summary,
                    Report report = report_links) {
    const auto [command, request] = add_request<Request>(group, invocation, name, summary, report);
    add_operand(command, "ports", request.ports, "NODE:PORT, for either end of each cable")
        ->required();
}

/// Adds a subcommand that takes ports and cable settings, in any order.
template <class Request>
void add_with_settings(CLI::App& group, Invocation& invocation, const char* name,
                       const char* summary, const std::string& ports_help) {
    const auto words = std::make_shared<Arguments>();
    CLI::App& command = add_lab_command(group, invocation, name, summary, [=, &invocation] {
        Arguments ports;
        Arguments settings;
        for (const std::string& word : *words) {
            (word.find(':') != std::string::npos ? ports : settings).push_back(word);
        }
        if (ports.empty() || (settings.empty() && std::same_as<Request, api::SetCables>)) {
            refuse("give a NODE:PORT, and any of {}", cable_words);
        }
        Request request{ports, settings};
        if constexpr (std::same_as<Request, api::AddCable>) {
            request.settings = unless_empty(settings);
        }
        return report_links(ask(invocation.lab(), request), invocation.json);
    });
    add_operand(command, "ports", *words,
                weft::format("{}, then any of {}", ports_help, cable_words))
        ->required();
    add_json_flag(command, invocation);
}

} // namespace

void add_link(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "link",
                                "Pull, plug, change, add or remove a cable while the fabric runs");
    add_for_cables<api::PullCables>(group, invocation, "down", "Pull a cable out");
    add_for_cables<api::PlugCables>(group, invocation, "up",
                                    "Plug it in again, and enable its ports", report_plugged);
    add_with_settings<api::SetCables>(
        group, invocation, "set",
        "Change a cable; a new speed, width or MTU makes the link train again",
        "NODE:PORT, for either end of each cable");
    add_with_settings<api::AddCable>(group, invocation, "add", "Join two free ports",
                                     "NODE:PORT twice");
    add_for_cables<api::RemoveCables>(group, invocation, "remove",
                                      "Take a cable away, which frees its ports");
}

} // namespace weft::cli
