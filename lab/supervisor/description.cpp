// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/description.hpp"

#include <nlohmann/json.hpp>

namespace weft::lab {
namespace {

using nlohmann::json;

json message_of(const std::optional<Failure>& failure) {
    return failure ? json(failure->what()) : json();
}

json describe_guest(const Lab& lab, const Plan& plan, const Guest& guest) {
    const std::optional<Failure> failure = lab.failure(guest.name);
    std::string state = lab.answers(guest.name) ? "running" : "booting";
    if (failure || lab.is_stopped(guest.name)) {
        state = failure && failure->status() == Status::panic ? "panicked" : "stopped";
    }
    return {{"name", guest.name},
            {"state", state},
            {"kernel", guest.outfit.release},
            {"subnet_manager", guest.name == plan.manager.guest},
            {"failure", message_of(failure)}};
}

json describe_manager(const Lab& lab, const ManagerPlan& manager) {
    constexpr std::array states{"starting", "running", "stopped"};
    return {{"node", manager.node_name},
            {"native", manager.kind == ManagerPlan::native},
            {"state", states.at(raw(lab.manager_state(manager)))}};
}

} // namespace

json describe(const Lab& lab) {
    json status{{"name", lab.name()},
                {"state", "down"},
                {"topology", nullptr},
                {"failure", nullptr},
                {"guests", json::array()},
                {"subnet_managers", json::array()},
                {"rank", 0},
                {"ranks", 1}};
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
    for (const ManagerPlan* manager : plan.managers()) {
        status["subnet_managers"].push_back(describe_manager(lab, *manager));
    }
    status["rank"] = plan.rank;
    status["ranks"] = plan.ranks;
    return status;
}

} // namespace weft::lab
