// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/nodes.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

using namespace lab;

/// Fetches the nodes a page at a time, since a large fabric's JSON would take gigabytes.
void visit_nodes(const LabFolder& lab, const Json& status, const Arguments& names,
                 const std::function<void(Json&)>& use) {
    if (status["state"] == "down" || !status["failure"].is_null()) {
        return;
    }
    for (api::GetNodes request{unless_empty(names)};;) {
        Json page = ask(lab, request);
        std::for_each(page["nodes"].begin(), page["nodes"].end(), use);
        if (page["next"].is_null()) {
            return;
        }
        request.first = page["next"].get<uint32_t>();
    }
}

void print_as_json(const LabFolder& lab, const Json& status, const Arguments& names) {
    std::string opening = api::dump(status, 2);
    opening.replace(opening.rfind("\n}"), 2, ",\n  \"nodes\": [");
    std::string separator;
    visit_nodes(lab, status, names, [&](const Json& node) {
        std::cout << std::exchange(opening, "") << std::exchange(separator, ",") << "\n    "
                  << api::dump(node);
    });
    std::cout << opening << "\n  ]\n}\n";
}

/// Above 200 ports, prints only the guests' ports and the first ones that are not Active.
void print_nodes(const LabFolder& lab, const Json& status, const Arguments& names) {
    constexpr size_t most_rows = 200;
    Json all = Json::array();
    Json notable = Json::array();
    size_t ports = 0;
    size_t active = 0;
    visit_nodes(lab, status, names, [&](Json& node) {
        const bool is_guests = std::ranges::any_of(
            status["guests"], [&](const Json& guest) { return guest["name"] == node["name"]; });
        for (Json& port : node["ports"]) {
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
    if (const Json& shown = all.size() == ports ? all : notable; !shown.empty()) {
        std::cout << '\n';
        print_ports(shown);
    }
    if (all.size() != ports) {
        std::cout << weft::format("\n{} of {} cabled ports are Active; name nodes to see theirs\n",
                                  active, ports);
    }
}

void print(const LabFolder& lab, const Json& status, const Arguments& names) {
    std::cout << weft::format("lab {} is {}\n", text_of(status["name"]), text_of(status["state"]));
    if (status["ranks"] != 1) {
        std::cout << weft::format("this is the part that rank {} of {} runs\n",
                                  text_of(status["rank"]), text_of(status["ranks"]));
    }
    for (const Json& manager : status["subnet_managers"]) {
        std::cout << weft::format("OpenSM is {} {} {}\n", text_of(manager["state"]),
                                  manager["native"] == true ? "on the host, as if on" : "in",
                                  text_of(manager["node"]));
    }
    Table rows{{}, {"GUEST", "STATE", "KERNEL"}};
    for (const Json& guest : status["guests"]) {
        rows.push_back({text_of(guest["name"]), text_of(guest["state"]),
                        text_of(guest["kernel"]) + (guest["native"] == true ? " (native)" : "")});
    }
    if (!status["guests"].empty()) {
        print_table(rows);
    }
    print_nodes(lab, status, names);
    const auto print_failure = [](const Json& part) {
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
            const LabFolder lab = invocation.lab();
            const Json status = status_of(lab);
            invocation.json ? print_as_json(lab, status, *names) : print(lab, status, *names);
            return status["state"] == "starting" || status["state"] == "running" ? 0 : 1;
        });
    add_operand(command, "node", *names, "Only these nodes' ports");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
