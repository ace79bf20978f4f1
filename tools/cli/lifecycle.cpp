// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft up, wait, reset, list and down.
#include "cli/launch.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::cli {
namespace {

int list_labs(bool as_json) {
    Json labs = Json::array();
    Table rows{{"LAB", "STATE", "TOPOLOGY", "GUESTS"}};
    for (const lab::LabFolder& lab : lab::LabFolder::all()) {
        const Json status = status_of(lab);
        Arguments guests;
        for (const Json& guest : status["guests"]) {
            guests.push_back(guest["name"]);
        }
        if (status["state"] != "down") { // it may just have ended
            labs.push_back({{"name", lab.name()},
                            {"state", status["state"]},
                            {"topology", status["topology"]},
                            {"guests", guests}});
            rows.push_back({lab.name(), status["state"], text_of(status["topology"]),
                            boost::join(guests, " ")});
        }
    }
    as_json ? print_json({{"labs", labs}}) : print_table(rows);
    return 0;
}

} // namespace

void add_up(CLI::App& app, Invocation& invocation) {
    const auto launch = std::make_shared<Launch>();
    launch->add_to(add_lab_command(
        app, invocation, "up", "Start a lab, and wait until its ports are Active and IPoIB works",
        [=, &invocation] {
            return launch->with_lab(invocation.lab(), [&] { return launch->leave_running(), 0; });
        }));
}

void add_wait(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::Wait>();
    const auto limit = std::make_shared<TimeLimit>();
    CLI::App& command = add_lab_command(
        app, invocation, "wait",
        "Wait until a lab is ready and OpenSM has routed round any change, or until a port listens",
        [=, &invocation] {
            limit->start();
            send(invocation.lab(), *request).wait([&] { limit->check(); });
            return 0;
        });
    command.add_flag("--active", request->active,
                     "Wait for Active ports even with --sm none, for a subnet manager of your own");
    add_list(command, "--port", request->port, "NODE:PORT",
             "Wait only until a program in that guest listens there, by TCP, UDP or the RDMA CM");
    limit->add_to(command, "How long to wait");
}

void add_reset(CLI::App& app, Invocation& invocation) {
    add_request<api::Reset>(app, invocation, "reset",
                            "Clear faults, traffic, guests' programs and counters, and bring back "
                            "what was stopped or pulled");
}

void add_list_labs(CLI::App& app, Invocation& invocation) {
    add_json_flag(add_command(app, invocation, "list", "List your running labs",
                              [&invocation] { return list_labs(invocation.json); }),
                  invocation);
}

void add_down(CLI::App& app, Invocation& invocation) {
    add_lab_command(app, invocation, "down", "Stop a lab, if it is running, and remove its logs",
                    [&invocation] {
                        const lab::LabFolder lab = invocation.lab();
                        stop_lab(lab);
                        lab.remove();
                        return 0;
                    });
}

} // namespace weft::cli
