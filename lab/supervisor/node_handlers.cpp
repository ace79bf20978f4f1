// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Stopping and starting nodes, and unplugging HCAs.
#include "supervisor/operations.hpp"

namespace weft::lab {
namespace {

/// A switch, a host, or some of a host's HCAs.
struct Target {
    daemon::Found found;
    Machine* machine; ///< null if the node has no guest here

    [[nodiscard]] bool is_whole_guest() const {
        return machine != nullptr && found.indexes == machine->host.adapters;
    }
};

/// For an orderly unplug, the guest's kernel releases the HCA before the HCA loses power.
Task<> set_plugged(Call& call, const Target& target, bool is_plugged) {
    const daemon::SetPower power{target.found.indexes, is_plugged};
    if (is_plugged || target.machine == nullptr) {
        co_await call.lab.fabric.ask(power);
    }
    if (target.machine == nullptr) {
        co_return;
    }
    if (target.machine->state() == api::GuestState::booting) {
        co_await target.machine->wait_for_answer();
    }
    for (const uint32_t adapter : target.found.indexes) {
        target.machine->set_unplugged(adapter, !is_plugged);
    }
    co_await call.lab.settle();
    if (!is_plugged) {
        co_await call.lab.fabric.ask(power);
    }
}

Task<> stop_node(Call& call, const Target& target) {
    if (!target.is_whole_guest()) {
        co_return co_await set_plugged(call, target, false);
    }
    if (!co_await target.machine->stop()) {
        call.warn(unsaved_warning(target.machine->name()));
    }
    // The fabric may not have noticed yet that QEMU has gone.
    daemon::SetPower power{target.found.indexes, false, true};
    co_await call.lab.fabric.ask(std::move(power));
}

Task<> start_node(Call& call, const Target& target) {
    if (!target.is_whole_guest() || target.machine->state() > api::GuestState::running) {
        co_await set_plugged(call, target, true); // a guest does not boot with an HCA unplugged
    }
    if (target.is_whole_guest()) {
        co_await target.machine->start();
        co_await target.machine->wait_for_answer();
    }
}

Task<> reset_node(Call& call, const Target& target) {
    co_await stop_node(call, target);
    co_await start_node(call, target);
}

template <bool is_plugged> Task<> plug_hcas(Call& call, const Target& target) {
    if (target.found.is_switch) {
        refuse(
            R"({} is a switch, which has no HCA; "weft node stop" takes its power, and "weft link down" a cable)",
            target.found.name);
    }
    return set_plugged(call, target, is_plugged);
}

/// Looks up all the nodes first, so that a wrong name changes nothing.
template <class Request, auto change> Task<api::Outcome> change_nodes(Call& call, Request request) {
    co_await uninterrupted();
    std::vector<Target> targets;
    for (const std::string& name : request.nodes) {
        daemon::FindNode wanted{name};
        const daemon::Found found = co_await call.lab.fabric.ask(std::move(wanted));
        call.lab.check_is_here(found.name);
        targets.push_back({found, call.lab.machine_of(found.name)});
    }
    for (const Target& target : targets) {
        co_await change(call, target);
    }
    co_return call.outcome();
}

} // namespace

Task<api::Outcome> stop_nodes(Call& call, api::StopNodes request) {
    return change_nodes<api::StopNodes, stop_node>(call, std::move(request));
}

Task<api::Outcome> unplug_hcas(Call& call, api::UnplugHcas request) {
    return change_nodes<api::UnplugHcas, plug_hcas<false>>(call, std::move(request));
}

void add_node_handlers(Router& router) {
    router.add(stop_nodes);
    router.add(change_nodes<api::StartNodes, start_node>);
    router.add(change_nodes<api::ResetNodes, reset_node>);
    router.add(unplug_hcas);
    router.add(change_nodes<api::PlugHcas, plug_hcas<true>>);
}

} // namespace weft::lab
