// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/subnet_watch.hpp"

#include "api/requests.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/sa_client.hpp"

namespace weft::lab {

using namespace std::chrono_literals;

SubnetWatch::SubnetWatch(const Lab& lab, const Plan& plan, std::function<void()> check)
    : lab_(lab), plan_(plan), check_(std::move(check)) {
    look(true);
}

bool SubnetWatch::look(bool afresh) {
    state_ = ask_fabric(
        lab_, {{"command", "subnet state"}, {"from", plan_.manager_ports}, {"afresh", afresh}});
    return state_["port"].is_null();
}

void SubnetWatch::wait_for_active_ports() {
    if (!eventually(timeout_for(plan_), [this] { return check_(), look(); })) {
        throw stuck();
    }
}

/// One of the lab's own managers may be on its way.
bool SubnetWatch::awaits_sweep() const {
    return !state_["unswept"].is_null() &&
           (has_manager() || std::ranges::any_of(plan_.managers(), [this](const ManagerPlan* each) {
                return lab_.manager_state(*each) != ManagerState::stopped;
            }));
}

bool SubnetWatch::do_managers_answer(std::chrono::milliseconds timeout) const {
    return std::ranges::all_of(state_["asking_ports"], [&](const nlohmann::json& port) {
        return SaClient{lab_, {port[0], port[1]}}.answers(timeout);
    });
}

/// No attribute says that a sweep is over. But a manager that has acknowledged every change is
/// sending SMPs, or waiting up to 200 ms for one that was lost, or routing, when it answers no
/// query, or has finished. Several answers in a row also show that a busy host has let it run
/// meanwhile.
void SubnetWatch::wait_for_routes(bool after_changes) {
    constexpr unsigned answers_in_a_row = 3;
    const std::chrono::nanoseconds least_quiet = after_changes ? 250ms : 0ms;
    std::chrono::milliseconds timeout = 20ms;
    unsigned answers = 0;
    const bool is_over = eventually(timeout_for(plan_), [&] {
        check_();
        if (!look() || awaits_sweep() || state_["quiet_ns"] < least_quiet.count()) {
            answers = 0;
            return false;
        }
        if (answers == answers_in_a_row) {
            return true;
        }
        const bool has_answered = do_managers_answer(timeout);
        answers = has_answered ? answers + 1 : 0;
        timeout = has_answered ? timeout : std::min<std::chrono::milliseconds>(2 * timeout, 2s);
        return false;
    });
    if (!is_over) {
        throw stuck();
    }
}

Failure SubnetWatch::stuck() const {
    std::string trouble = "the subnet manager is still sweeping, or does not answer";
    if (const nlohmann::json& port = state_["port"]; !port.is_null()) {
        trouble = std::format("{} is {}, not Active", port["name"].get<std::string>(),
                              port["state"].get<std::string>());
    } else if (awaits_sweep()) {
        trouble = std::format("no subnet manager has seen to a change at {}",
                              state_["unswept"].get<std::string>());
    }
    return {Status::lab, "after {}, {}; {} has OpenSM's log", timeout_for(plan_), trouble,
            lab_.command("logs")};
}

std::string SubnetWatch::describe_ports() const {
    const nlohmann::json& inactive = state_["inactive"];
    if (inactive["count"] == 0) {
        return "every cabled port is Active";
    }
    const nlohmann::json& first = inactive["first"];
    return std::format("the links that are up and in a manager's reach are Active; {} ports are "
                       "not, such as {}, which is {}",
                       inactive["count"].dump(), first["name"].get<std::string>(),
                       first["state"].get<std::string>());
}

std::optional<std::string> SubnetWatch::describe_unswept() const {
    if (state_["unswept"].is_null()) {
        return std::nullopt;
    }
    return std::format(
        "a link of {} has changed, and no subnet manager is running to route round that",
        state_["unswept"].get<std::string>());
}

} // namespace weft::lab
