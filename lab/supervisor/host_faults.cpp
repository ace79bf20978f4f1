// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/host_faults.hpp"

#include "daemon/files.hpp"
#include "faults/fault.hpp"
#include "supervisor/ssh.hpp"

#include <nlohmann/json.hpp>

namespace weft::lab {

bool HostFaults::tend() {
    read_log();
    for (auto& [guest, pending] : pending_) {
        advance(plan_.guest(guest), pending);
    }
    std::erase_if(pending_, [](const auto& each) {
        return !each.second.running && each.second.waiting.empty();
    });
    return !pending_.empty();
}

bool HostFaults::is_busy() const {
    return std::ranges::any_of(pending_,
                               [](const auto& each) { return each.second.running.has_value(); });
}

bool HostFaults::wants_manager_dead() const {
    const auto found =
        active_.find({std::string{name_of(faults::Kind::dead_manager)}, plan_.manager.node});
    return found != active_.end() && found->second != 0;
}

bool HostFaults::owns(pid_t process) const {
    return std::ranges::any_of(pending_, [=](const auto& each) {
        return each.second.running && each.second.running->id() == process;
    });
}

void HostFaults::read_log() {
    if (!log_.is_open()) {
        log_.open(lab_.folder() / device::fault_log_name);
    }
    log_.clear();
    for (std::string part; std::getline(log_, part);) {
        partial_line_ += part;
        if (log_.eof()) {
            return;
        }
        const auto record = nlohmann::json::parse(std::exchange(partial_line_, {}));
        const std::string kind = record.at("kind");
        const bool starts = record.at("state") == "active";
        for (const uint32_t node : record.at("nodes")) {
            if (kind == name_of(faults::Kind::dead_manager) && count(kind, node, starts)) {
                order_manager(starts);
            } else if (kind == name_of(faults::Kind::removal) && count(kind, node, starts)) {
                tell_guest(node, starts);
            }
        }
    }
}

bool HostFaults::count(const std::string& kind, uint32_t node, bool starts) {
    unsigned& active = active_[{kind, node}];
    return starts ? ++active == 1 : --active == 0;
}

void HostFaults::order_manager(bool stop) {
    if (plan_.manager.kind == ManagerPlan::native) {
        stop ? native_.stop() : native_.start();
    } else {
        pending_[plan_.manager.guest].waiting.push_back(
            std::format("/usr/lib/weft/opensm {}", stop ? "stop" : "start"));
    }
}

void HostFaults::tell_guest(uint32_t adapter, bool is_out) {
    for (const Guest& guest : plan_.guests) {
        if (std::ranges::count(guest.adapters, adapter) != 0) {
            pending_[guest.name].waiting.push_back(hotplug_script(guest, {adapter}, is_out));
        }
    }
}

/// What the scripts say goes to the lab's log.
void HostFaults::advance(const Guest& guest, PendingCommands& pending) const {
    const auto now = std::chrono::steady_clock::now();
    if (pending.running && (pending.running->wait_for({}) || now >= pending.give_up_at)) {
        pending.running.reset();
    }
    if (!pending.running && !pending.waiting.empty() && lab_.answers(guest.name)) {
        pending.running.emplace(
            ssh_session_command(lab_, plan_, guest, {"-T"}, pending.waiting.front()),
            Process::Options{});
        pending.waiting.pop_front();
        pending.give_up_at = now + std::chrono::seconds{30};
    }
}

} // namespace weft::lab
