// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/readiness.hpp"

#include "lab/requests.hpp"
#include "lab/text.hpp"

#include <thread>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds least_patience = 300s;

/// Null if all that the managers can reach are Active.
nlohmann::json first_inactive_port(const Lab& lab, const Plan& plan, bool afresh) {
    return ask_fabric(
        lab,
        {{"command", "first inactive"}, {"from", plan.manager_ports}, {"afresh", afresh}})["port"];
}

void wait_for_answer(const Lab& lab, const Guest& guest, const std::function<void()>& check) {
    if (!eventually(least_patience, [&] { return check(), lab.answers(guest.name); })) {
        const std::string console = read_file(lab.guest_file(guest.name, Lab::console_log));
        throw Failure(Status::lab,
                      "{} has not answered in {}. Its console ends:\n{}\n{} has all of it",
                      guest.name, least_patience, printable(last_lines(console, 15), true),
                      lab.command("logs " + guest.name));
    }
}

} // namespace

std::chrono::seconds patience_for(const Plan& plan) {
    return least_patience + std::chrono::seconds{plan.nodes / 10};
}

bool eventually(std::chrono::seconds patience, const std::function<bool()>& condition) {
    for (const auto start = std::chrono::steady_clock::now(); !condition();) {
        const auto waited = std::chrono::steady_clock::now() - start;
        if (waited > patience) {
            return false;
        }
        std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 50, 10ms, 100ms));
    }
    return true;
}

void check_all(const Lab& lab, const Plan& plan) {
    lab.check();
    for (const Guest& guest : plan.guests) {
        if (!lab.is_stopped(guest.name)) {
            lab.check(guest.name);
        }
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
        if (!lab.is_stopped(guest.name)) {
            wait_for_answer(lab, guest, check);
            waiting.progress(guest.name + " answers");
        }
    }
    nlohmann::json inactive = first_inactive_port(lab, plan, true);
    if (!waiting.for_active_ports) {
        return;
    }
    if (!eventually(patience_for(plan), [&] {
            return check(), (inactive = first_inactive_port(lab, plan, false)).is_null();
        })) {
        throw Failure(Status::lab, "after {}, {} is {}, not Active; {} has OpenSM's log",
                      patience_for(plan), inactive["name"].get<std::string>(),
                      inactive["state"].get<std::string>(), lab.command("logs"));
    }
    waiting.progress("every cabled port is Active");
}

} // namespace weft::lab
