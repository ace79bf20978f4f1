// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/requests.hpp"
#include "cli/command.hpp"
#include "supervisor/description.hpp"

namespace weft::cli {
namespace {

using namespace lab;
using nlohmann::json;

/// One at a time, since a large fabric's would take gigabytes together.
void visit_nodes(const Lab& lab, const json& status, const Arguments& names,
                 const std::function<void(json&)>& use) {
    if (status["state"] == "down" || !status["failure"].is_null()) {
        return;
    }
    if (names.empty()) {
        for_each_node(lab, "status", use);
    } else {
        json answer = ask_fabric(lab, {{"command", "status"}, {"nodes", names}});
        std::for_each(answer["nodes"].begin(), answer["nodes"].end(), use);
    }
}

void print_as_json(const Lab& lab, const json& status, const Arguments& names) {
    const auto dump = [](const json& value, int indent) {
        return value.dump(indent, ' ', false, json::error_handler_t::replace);
    };
    std::string opening = dump(status, 2);
    opening.replace(opening.rfind("\n}"), 2, ",\n  \"nodes\": [");
    std::string separator;
    visit_nodes(lab, status, names, [&](const json& node) {
        std::cout << std::exchange(opening, "") << std::exchange(separator, ",") << "\n    "
                  << dump(node, -1);
    });
    std::cout << opening << "\n  ]\n}\n";
}

/// Of a large fabric, only the guests' ports and the first that are not Active.
void print_nodes(const Lab& lab, const json& status, const Arguments& names) {
    constexpr size_t most_rows = 200;
    json all = json::array();
    json notable = json::array();
    size_t ports = 0;
    size_t active = 0;
    visit_nodes(lab, status, names, [&](json& node) {
        const bool is_guests = std::ranges::any_of(
            status["guests"], [&](const json& guest) { return guest["name"] == node["name"]; });
        for (json& port : node["ports"]) {
            port["description"] = node["description"];
            active += port["state"] == "Active" ? 1 : 0;
            if (is_guests || (port["state"] != "Active" && notable.size() < most_rows)) {
                notable.push_back(port);
            }
            if (++ports <= most_rows || !names.empty()) {
                all.push_back(std::move(port));
            }
        }
    });
    if (const json& shown = all.size() == ports ? all : notable; !shown.empty()) {
        std::cout << '\n';
        print_ports(shown);
    }
    if (all.size() != ports) {
        std::cout << std::format("\n{} of {} cabled ports are Active; name nodes to see theirs\n",
                                 active, ports);
    }
}

void print(const Lab& lab, const json& status, const Arguments& names) {
    std::cout << std::format("lab {} is {}\n", text_of(status["name"]), text_of(status["state"]));
    if (status["ranks"] != 1) {
        std::cout << std::format("this is the part that rank {} of {} runs\n",
                                 text_of(status["rank"]), text_of(status["ranks"]));
    }
    for (const json& manager : status["subnet_managers"]) {
        std::cout << std::format("OpenSM is {} {} {}\n", text_of(manager["state"]),
                                 manager["native"] == true ? "on the host, as if on" : "in",
                                 text_of(manager["node"]));
    }
    std::vector<std::vector<std::string>> rows{{}, {"GUEST", "STATE", "KERNEL"}};
    for (const json& guest : status["guests"]) {
        rows.push_back({text_of(guest["name"]), text_of(guest["state"]), text_of(guest["kernel"])});
    }
    if (!status["guests"].empty()) {
        print_table(rows);
    }
    print_nodes(lab, status, names);
    const auto print_failure = [](const json& part) {
        if (!part["failure"].is_null()) {
            std::cout << '\n' << text_of(part["failure"]) << '\n';
        }
    };
    print_failure(status);
    std::ranges::for_each(status["guests"], print_failure);
}

} // namespace

void add_status(CLI::App& app, Invocation& invocation) {
    const auto names = std::make_shared<Arguments>();
    CLI::App& command = add_lab_command(
        app, invocation, "status",
        "Show a lab's guests and ports; exits with 1 if it is down or has failed",
        [=, &invocation] {
            const Lab lab = invocation.lab();
            const json status = describe(lab);
            invocation.json ? print_as_json(lab, status, *names) : print(lab, status, *names);
            return status["state"] == "down" || status["state"] == "failed" ? 1 : 0;
        });
    command.add_option("node", *names, "Only these nodes' ports")->type_name("");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
