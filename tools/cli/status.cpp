// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "lab/readiness.hpp"

namespace weft::cli {
namespace {

using namespace lab;
using nlohmann::json;

json message_of(const std::optional<Failure>& failure) {
    return failure ? json(failure->what()) : json();
}

json describe_guest(const Lab& lab, const Plan& plan, const Guest& guest) {
    const std::optional<Failure> failure = lab.failure(guest.name);
    std::string state = lab.answers(guest.name) ? "running" : "booting";
    if (failure) {
        state = failure->status() == Status::panic ? "panicked" : "stopped";
    }
    return {{"name", guest.name},
            {"state", state},
            {"kernel", plan.image.kernel_release(guest.kernel)},
            {"subnet_manager", guest.name == plan.subnet_manager},
            {"failure", message_of(failure)}};
}

json describe(const Lab& lab) {
    json status{{"name", lab.name()}, {"state", "down"},         {"topology", nullptr},
                {"failure", nullptr}, {"guests", json::array()}, {"nodes", json::array()}};
    if (!lab.is_running()) {
        return status;
    }
    const Plan plan = lab.plan();
    status["topology"] = plan.topology;
    for (const Guest& guest : plan.guests) {
        status["guests"].push_back(describe_guest(lab, plan, guest));
    }
    status["state"] = lab.state(plan);
    status["failure"] = message_of(lab.failure({}));
    if (status["failure"].is_null()) {
        try {
            status["nodes"] = ask_fabric(lab)["nodes"];
        } catch (const std::system_error&) {
            if (status["state"] != "starting") { // else the fabric may not be listening yet
                throw;
            }
        }
    }
    return status;
}

std::string text_of(const json& value) {
    if (value.is_null()) {
        return "-";
    }
    return value.is_string() ? value.get<std::string>() : value.dump();
}

void print(const json& status) {
    std::cout << std::format("lab {} is {}\n", text_of(status["name"]), text_of(status["state"]));
    if (status["state"] == "down") {
        return;
    }
    std::vector<std::vector<std::string>> rows{{}, {"GUEST", "STATE", "KERNEL", "OPENSM"}};
    for (const json& guest : status["guests"]) {
        rows.push_back({text_of(guest["name"]), text_of(guest["state"]), text_of(guest["kernel"]),
                        guest["subnet_manager"] == true ? "yes" : ""});
    }
    print_table(rows);
    rows = {{}, {"PORT", "STATE", "LID", "LINK", "PEER", "SENT", "RECEIVED", "DESCRIPTION"}};
    for (const json& node : status["nodes"]) {
        for (const json& port : node["ports"]) {
            rows.push_back(
                {text_of(node["name"]) + ':' + text_of(port["port"]), text_of(port["state"]),
                 text_of(port["lid"]),
                 port["width"].is_null() ? "-"
                                         : text_of(port["width"]) + ' ' + text_of(port["speed"]),
                 text_of(port["peer"]["node"]) + ':' + text_of(port["peer"]["port"]),
                 text_of(port["counters"]["transmit_bytes"]),
                 text_of(port["counters"]["receive_bytes"]), text_of(node["description"])});
        }
    }
    print_table(rows);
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
    add_json_flag(
        add_lab_command(app, invocation, "status",
                        "Show a lab's guests and ports; exits with 1 if it is down or has failed",
                        [&invocation] {
                            const json status = describe(invocation.lab());
                            invocation.json ? print_json(status) : print(status);
                            return status["state"] == "down" || status["state"] == "failed" ? 1 : 0;
                        }),
        invocation);
}

} // namespace weft::cli
