// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/readiness.hpp"

#include "base/text.hpp"
#include "supervisor/ssh.hpp"
#include "supervisor/subnet_watch.hpp"

#include <fcntl.h>
#include <map>
#include <thread>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds least_timeout = 300s;

void wait_for_answer(const Lab& lab, const Guest& guest, const std::function<void()>& check) {
    if (!eventually(least_timeout, [&] { return check(), lab.answers(guest.name); })) {
        const std::string console = read_file(lab.guest_file(guest.name, Lab::console_log));
        throw Failure(Status::lab,
                      "{} has not answered in {}. Its console ends:\n{}\n{} has all of it",
                      guest.name, least_timeout, printable(last_lines(console, 15), true),
                      lab.command("logs " + guest.name));
    }
}

/// All the guests at once.
void wait_for_ipoib(const Lab& lab, const Plan& plan, const Waiting& waiting,
                    const std::function<void()>& check) {
    constexpr int cannot_join = 3;
    const posix::Fd nothing = posix::open("/dev/null", O_RDWR);
    std::map<std::string, Process> waits;
    for (const Guest& guest : plan.guests) {
        if (guest.ipoib_guid != 0 && !lab.is_stopped(guest.name)) {
            waits.try_emplace(
                guest.name,
                ssh_session_command(lab, plan, guest, {"-T"}, "/usr/lib/weft/interfaces await"),
                Process::Options{
                    .input = nothing.get(), .output = nothing.get(), .own_session = true});
        }
    }
    for (auto& [name, wait] : waits) {
        if (!eventually(least_timeout, [&] { return check(), wait.wait_for(10ms).has_value(); })) {
            throw Failure(Status::lab, "{} has not said in {} whether IPoIB works; see {}", name,
                          least_timeout, lab.command("logs " + name));
        }
        if (wait.wait() == cannot_join) {
            waiting.warn(std::format(
                "{} has no IPoIB: its port cannot join the broadcast group. The default "
                "partition needs \"ipoib\", and an MTU and a rate that the port has",
                name));
        } else if (wait.wait() != 0) {
            waiting.warn(std::format("{} did not say whether IPoIB works", name));
        }
    }
}

} // namespace

std::chrono::seconds timeout_for(const Plan& plan) {
    return least_timeout + std::chrono::seconds{plan.nodes / 10};
}

bool eventually(std::chrono::seconds timeout, const std::function<bool()>& condition) {
    for (const auto start = std::chrono::steady_clock::now(); !condition();) {
        const auto waited = std::chrono::steady_clock::now() - start;
        if (waited > timeout) {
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
    SubnetWatch subnet{lab, plan, check};
    if (!waiting.for_active_ports) {
        return;
    }
    subnet.wait_for_active_ports();
    if (subnet.has_manager()) {
        wait_for_ipoib(lab, plan, waiting, check);
    }
    subnet.wait_for_routes(waiting.after_changes);
    if (const auto warning = subnet.describe_unswept()) {
        waiting.warn(*warning);
    }
    waiting.progress(subnet.describe_ports());
}

} // namespace weft::lab
