// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/readiness.hpp"

#include "device/server.hpp"
#include "lab/text.hpp"

#include <nlohmann/json.hpp>
#include <thread>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

/// For each step. Generous, because an emulated guest on a busy host can be very slow.
constexpr std::chrono::seconds patience = 300s;

bool eventually(const std::function<bool()>& condition) {
    for (const auto end = std::chrono::steady_clock::now() + patience; !condition();
         std::this_thread::sleep_for(50ms)) {
        if (std::chrono::steady_clock::now() > end) {
            return false;
        }
    }
    return true;
}

/// Empty if all are Active.
std::string first_inactive_port(const Lab& lab) {
    const nlohmann::json fabric = ask_fabric(lab);
    for (const auto& node : fabric["nodes"]) {
        for (const auto& port : node["ports"]) {
            if (port["state"] != "Active") {
                return std::format("{}:{} is {}", node["name"].get<std::string>(),
                                   port["port"].get<int>(), port["state"].get<std::string>());
            }
        }
    }
    return {};
}

void wait_for_answer(const Lab& lab, const Guest& guest, const std::function<void()>& check) {
    if (!eventually([&] { return check(), lab.answers(guest.name); })) {
        const std::string console = read_file(lab.guest_file(guest.name, Lab::console_log));
        throw Failure(Status::lab,
                      "{} has not answered in {}. Its console ends:\n{}\n{} has all of it",
                      guest.name, patience, printable(last_lines(console, 15), true),
                      lab.command("logs " + guest.name));
    }
}

} // namespace

nlohmann::json ask_fabric(const Lab& lab) {
    return device::ask(lab.folder() / device::control_socket_name, {{"command", "status"}});
}

void check_all(const Lab& lab, const Plan& plan) {
    for (const Guest& guest : plan.guests) {
        lab.check(guest.name);
    }
}

void wait_for_guest(const Lab& lab, const Guest& guest) {
    wait_for_answer(lab, guest, [&] { lab.check(guest.name); });
}

void wait_until_ready(const Lab& lab, const Plan& plan, const Waiting& waiting) {
    const auto check = [&] {
        waiting.each_look();
        check_all(lab, plan);
    };
    for (const Guest& guest : plan.guests) {
        wait_for_answer(lab, guest, check);
        waiting.progress(guest.name + " answers");
    }
    if (!waiting.for_active_ports) {
        return;
    }
    std::string inactive;
    if (!eventually([&] { return check(), (inactive = first_inactive_port(lab)).empty(); })) {
        throw Failure(Status::lab,
                      "after {}, {}, not Active; if a subnet manager is running, see its guest's "
                      "/var/log/opensm.log",
                      patience, inactive);
    }
    waiting.progress("every cabled port is Active");
}

} // namespace weft::lab
