// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

using lab::Arguments;
using nlohmann::json;

constexpr const char* cable_words =
    "speed=NDR, width=2x, mtu=2048, rate=1G|line|unlimited, length=3m, copper or optical";

int change_link(const Invocation& invocation, const json& request) {
    const json answer = ask_fabric(invocation.lab(), request);
    for (const json& port : answer.value("enabled", json::array())) {
        say(std::format("{} was disabled, and is now enabled", text_of(port)));
    }
    for (const json& port : answer["ports"]) {
        if (request.value("plugged", false) && port["state"] == "Down") {
            warn(std::format("{} is still down: one end has no power, no driver or no rate in "
                             "common with the other, or a fault holds it",
                             text_of(port["name"])));
        }
    }
    if (invocation.json) {
        print_json(answer);
    } else if (!answer["ports"].empty()) {
        print_ports(answer["ports"]);
    }
    return 0;
}

json settings_request(Arguments words) {
    const auto settings = std::ranges::stable_partition(
        words, [](const std::string& word) { return word.find(':') != std::string::npos; });
    if (settings.empty() || settings.size() == words.size()) {
        throw lab::Failure(lab::Status::usage, "give a NODE:PORT, and any of {}", cable_words);
    }
    return {{"command", "set link"},
            {"ports", Arguments{words.begin(), settings.begin()}},
            {"options", Arguments{settings.begin(), settings.end()}}};
}

} // namespace

void add_link(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "link",
                                "Pull, plug, change, add or remove a cable while the fabric runs");
    const auto words = std::make_shared<Arguments>();
    const auto add = [&](const char* name, const char* summary, const std::string& help,
                         const std::function<json()>& request) {
        CLI::App& command = add_lab_command(group, invocation, name, summary, [=, &invocation] {
            return change_link(invocation, request());
        });
        command.add_option("ports", *words, help)->type_name("")->required();
        add_json_flag(command, invocation);
    };
    const std::string either_end = "NODE:PORT, for either end of each cable";
    add("down", "Pull a cable out", either_end,
        [=] { return json{{"command", "plug link"}, {"ports", *words}, {"plugged", false}}; });
    add("up", "Plug it in again, and enable its ports", either_end,
        [=] { return json{{"command", "plug link"}, {"ports", *words}, {"plugged", true}}; });
    add("set", "Change a cable; a new speed, width or MTU makes the link train again",
        std::format("{}, then any of {}", either_end, cable_words),
        [=] { return settings_request(*words); });
    add("add", "Join two free ports", std::format("NODE:PORT twice, then any of {}", cable_words),
        [=] { return json{{"command", "add link"}, {"words", *words}}; });
    add("remove", "Take a cable away, which frees its ports", either_end,
        [=] { return json{{"command", "remove link"}, {"ports", *words}}; });
}

} // namespace weft::cli
