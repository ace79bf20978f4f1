// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reloading, restarting and stopping the lab's OpenSMs.
#include "config/own_opensm.hpp"
#include "supervisor/operations.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/sa_client.hpp"

namespace weft::lab {
namespace {

void check_has_manager(const Supervisor& lab) {
    lab.check();
    if (lab.managers.empty()) {
        refuse("this lab has no subnet manager of its own: {}",
               lab.plan.is_managed ? "another rank runs it"
                                   : "it was started with --sm none, or has no InfiniBand");
    }
}

Task<uint64_t> count_sweep_steps(Supervisor& lab) {
    co_return (co_await lab.fabric.ask(daemon::GetSubnetState{})).sweep_steps;
}

Task<> set_running(Supervisor& lab, OpenSm& manager, bool is_wanted) {
    manager.set_wanted(is_wanted);
    if (!co_await lab.loop.until([&] { return lab.check(), manager.is_settled(); }, step_timeout)) {
        throw Failure(Status::lab, "OpenSM's guest has not answered in {}", step_timeout);
    }
}

Task<> restart_manager(Call& call, OpenSm& manager) {
    co_await set_running(call.lab, manager, false);
    const uint64_t steps = co_await count_sweep_steps(call.lab);
    co_await set_running(call.lab, manager, true);
    co_await wait_for_sweep(call, manager, steps);
}

Task<> reload_manager(Call& call, OpenSm& manager) {
    auto ask = [folder = call.lab.folder,
                port = fabric::PortId{manager.plan.node, manager.plan.port}] {
        return ask_manager(folder, port).state;
    };
    if (co_await call.lab.loop.offload(std::move(ask)) == telemetry::SubnetManager::standby) {
        co_return co_await manager.reload(); // a standby SM does not sweep
    }
    // The sweep that ends first may have begun before the signal.
    for (unsigned count = 0; count < 2; ++count) {
        const uint64_t steps = co_await count_sweep_steps(call.lab);
        co_await manager.reload();
        co_await wait_for_sweep(call, manager, steps);
    }
}

template <class Request> Task<api::Outcome> apply_config(Call& call, Request /*request*/) {
    constexpr bool must_restart = std::same_as<Request, api::RestartSm>;
    co_await uninterrupted();
    Supervisor& lab = call.lab;
    check_has_manager(lab);
    if (lab.managers.front().has_fault()) {
        refuse("a dead-sm fault keeps OpenSM dead; clear that first");
    }
    auto stage = [folder = lab.folder, plan = lab.plan] { return stage_own_opensm(folder, plan); };
    const bool has_new_program = co_await lab.loop.offload(std::move(stage));
    bool has_complaints = false;
    for (OpenSm& manager : lab.managers) {
        const ManagerConfig config{manager.plan};
        std::ranges::for_each(config.notes(), [&](const std::string& note) { call.say(note); });
        const bool needs_restart = manager.configure(config) || has_new_program;
        if (needs_restart && !must_restart) {
            call.say("restarting OpenSM, which reads what has changed only when it starts");
        }
        if (must_restart || needs_restart || manager.state() != api::ManagerState::running) {
            co_await restart_manager(call, manager);
        } else {
            co_await reload_manager(call, manager);
        }
        co_await manager.catch_up();
        for (const std::string& complaint : manager.complaints.all()) {
            call.warn(complaint);
            has_complaints = true;
        }
    }
    co_return call.outcome(!has_complaints);
}

Task<api::Outcome> stop_managers(Call& call, api::StopSm /*request*/) {
    check_has_manager(call.lab);
    for (OpenSm& manager : call.lab.managers) {
        co_await set_running(call.lab, manager, false);
    }
    co_return call.outcome();
}

} // namespace

Task<> hold_tables(Call& call, std::string dump) {
    for (OpenSm& manager : call.lab.managers) {
        if (ManagerConfig config{manager.plan}; config.start_from_tables(dump)) {
            config.stage(call.lab.folder);
            co_await restart_manager(call, manager);
        }
    }
}

Task<> release_tables(Call& call) {
    for (OpenSm& manager : call.lab.managers) {
        ManagerConfig{manager.plan}.stage(call.lab.folder);
        co_await reload_manager(call, manager);
    }
}

void add_sm_handlers(Router& router) {
    router.add(apply_config<api::ReloadSm>);
    router.add(apply_config<api::RestartSm>);
    router.add(stop_managers);
}

} // namespace weft::lab
