// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/text.hpp"
#include "cli/command.hpp"
#include "supervisor/opensm.hpp"

namespace weft::cli {
namespace {

using namespace lab;

int show_logs(const Invocation& invocation, const std::string& node) {
    const Lab lab = invocation.lab();
    const Plan plan = lab.plan();
    nlohmann::json logs = nlohmann::json::array();
    const auto add = [&](const nlohmann::json& guest, const std::string& source, const Path& file) {
        logs.push_back({{"node", guest}, {"source", source}, {"text", read_file(file)}});
    };
    if (node.empty()) {
        add(nullptr, "lab", lab.log());
    }
    for (const Guest& guest : node.empty() ? plan.guests : std::vector{plan.guest(node)}) {
        add(guest.name, "qemu", lab.guest_file(guest.name, Lab::qemu_log));
        add(guest.name, "console", lab.guest_file(guest.name, Lab::console_log));
    }
    // A guest's files go with the guest.
    if (const std::string& host = plan.manager.guest;
        plan.manager.kind == ManagerPlan::native
            ? node.empty()
            : lab.is_running() && !lab.failure({}) && lab.answers(host) &&
                  (node.empty() || plan.guest(node).name == host)) {
        logs.push_back({{"node", host.empty() ? nlohmann::json() : nlohmann::json(host)},
                        {"source", "opensm"},
                        {"text", OpenSm{lab, plan}.log()}});
    }
    for (const ManagerPlan& other :
         node.empty() ? plan.other_managers : std::vector<ManagerPlan>{}) {
        logs.push_back({{"node", nullptr},
                        {"source", "opensm" + other.suffix},
                        {"text", OpenSm{lab, plan, other}.log()}});
    }
    if (invocation.json) {
        print_json({{"logs", logs}});
        return 0;
    }
    for (const auto& log : logs) {
        const auto text = log["text"].get<std::string>();
        if (!text.empty()) {
            const std::string owner =
                log["node"].is_null() ? "" : log["node"].get<std::string>() + ' ';
            std::cout << "==> " << owner << log["source"].get<std::string>() << " <==\n"
                      << printable(text, true) << (text.ends_with('\n') ? "" : "\n");
        }
    }
    return 0;
}

} // namespace

void add_logs(CLI::App& app, Invocation& invocation) {
    const auto node = std::make_shared<std::string>();
    CLI::App& command =
        add_lab_command(app, invocation, "logs",
                        "Print what the lab's processes, its guests' consoles and OpenSM have said",
                        [=, &invocation] { return show_logs(invocation, *node); });
    command.add_option("node", *node, "Only this guest's")->type_name("");
    add_json_flag(command, invocation);
}

} // namespace weft::cli
