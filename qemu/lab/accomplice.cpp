// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/accomplice.hpp"

#include "device/operations.hpp"
#include "lab/ssh.hpp"

#include <nlohmann/json.hpp>

namespace weft::lab {

void Accomplice::tend() {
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

bool Accomplice::count(const std::string& kind, uint32_t node, bool starts) {
    unsigned& active = active_[{kind, node}];
    return starts ? ++active == 1 : --active == 0;
}

void Accomplice::order_manager(bool stop) const {
    if (plan_.manager.kind == ManagerPlan::native) {
        stop ? native_.stop() : native_.start();
    } else {
        run(plan_.guest(plan_.manager.guest),
            std::format("/usr/lib/weft/opensm {}", stop ? "stop" : "start"));
    }
}

void Accomplice::tell_guest(uint32_t adapter, bool is_out) const {
    for (const Guest& guest : plan_.guests) {
        if (std::ranges::count(guest.adapters, adapter) != 0) {
            run(guest, hotplug_script(guest, {adapter}, is_out));
        }
    }
}

/// What it says goes to the lab's log.
void Accomplice::run(const Guest& guest, const std::string& script) const {
    if (lab_.answers(guest.name)) {
        Process{ssh_session_command(lab_, plan_, guest, {"-T"}, script), {}}.wait_for(
            std::chrono::seconds{30});
    }
}

} // namespace weft::lab
