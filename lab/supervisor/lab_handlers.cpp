// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lab as a whole: its state, waiting for it, and resetting and ending it.
#include "host/plan.hpp"
#include "supervisor/execution.hpp"
#include "supervisor/operations.hpp"
#include "supervisor/readiness.hpp"

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

Task<api::LabStatus> get_lab(Call& call, api::GetLab /*request*/) { co_return call.lab.status(); }

Task<std::string> get_openapi(Call& call, api::GetOpenApi /*request*/) {
    co_await call.lab.loop.until([&] { return call.lab.has_fabric || (call.lab.check(), false); });
    co_return call.lab.openapi.text() + '\n';
}

Task<api::Logs> get_logs(Call& call, api::GetLogs request) {
    if (request.node) {
        request.node = (co_await call.lab.find_machine(*request.node))->name();
    }
    auto read = [folder = call.lab.folder, node = request.node] { return read_logs(folder, node); };
    co_return co_await call.lab.loop.offload(std::move(read));
}

/// `awaited` is set to each port in turn.
Task<> wait_for_ports(Call& call, api::Texts ports, std::string& awaited) {
    std::vector<std::pair<Machine*, unsigned>> wanted; // so that a wrong name is refused at once
    for (const std::string& text : ports) {
        const size_t colon = text.rfind(':');
        if (colon == std::string::npos) {
            refuse("{} is not NODE:PORT, such as node1:18515", quote(text));
        }
        const unsigned port = parse_count(text.substr(colon + 1), "a port", UINT16_MAX);
        Machine* machine = co_await call.lab.find_machine(text.substr(0, colon));
        wanted.emplace_back(machine, port);
    }
    for (const auto& [machine, port] : wanted) {
        co_await machine->wait_for_answer();
        const api::Exec command{
            .command = {Path{host::scripts_folder} / "await-port", std::to_string(port)}};
        Execution wait{call.lab, *machine, call.lab.next_command_id(), command, {}};
        awaited = weft::format("{}:{}", machine->name(), port);
        const auto has_ended = [&] { return machine->check(), wait.has_ended(); };
        bool is_listening = false;
        while (!is_listening && !co_await call.lab.loop.until(has_ended, 20ms)) {
            if (machine->host.is_native()) { // whose connection manager is in the fabric
                daemon::GetNativeState question{machine->name(), static_cast<uint16_t>(port)};
                is_listening = (co_await call.lab.fabric.ask(std::move(question))).is_listening;
            }
        }
        if (!is_listening && co_await wait.status() != 0) {
            throw Failure(Status::lab, "the wait was killed, as by a reset of the lab");
        }
    }
}

Task<api::Outcome> wait_for_lab(Call& call, api::Wait request) {
    if (request.port) {
        std::string awaited = request.port->front();
        try {
            co_await within(request.timeout.value_or("5m"),
                            wait_for_ports(call, *request.port, awaited));
        } catch (const Failure& failure) {
            throw Failure(failure.status(), "nothing listens on {}: {}", awaited, failure.what());
        }
        co_return call.outcome();
    }
    co_await within(request.timeout, wait_until_ready(call, request));
    for (OpenSm& manager : call.lab.managers) {
        if (manager.plan.config.empty()) {
            continue;
        }
        co_await manager.catch_up();
        if (request.starting) {
            std::ranges::for_each(manager.complaints.all(), std::bind_front(&Call::warn, &call));
        }
    }
    if (request.starting && !std::exchange(call.lab.has_restored_state, true)) {
        co_await restore_state(call);
    }
    if (!request.starting) {
        for (const auto& [manager, warning] :
             co_await call.lab.fabric.ask(daemon::GetFallbacks{})) {
            call.warn(warning);
        }
    }
    co_return call.outcome();
}

/// A guest that has powered off is not a failure here, since that may be intended.
Task<api::Outcome> check_lab(Call& call, api::Check request) {
    const Supervisor& lab = call.lab;
    co_await call.lab.loop.until([&] {
        while (request.follow && !lab.vm_warnings.empty()) {
            call.warn(call.lab.vm_warnings.extract(lab.vm_warnings.begin()).value());
        }
        for (const Machine& machine : lab.machines) {
            if (machine.state() == api::GuestState::panicked) {
                throw Failure{machine.failure().value()};
            }
        }
        return lab.has_ended() ||
               (lab.check(), !request.follow && std::ranges::none_of(lab.vms, &Vm::is_failing));
    });
    co_return call.outcome();
}

Task<> end_leftovers(Supervisor& lab) {
    const std::string script =
        weft::format("/usr/lib/weft/signal all 9; /usr/lib/weft/interfaces restore{}",
                     lab.plan.keeps_cores ? "; rm -f /var/crash/*" : "");
    const std::string natively =
        weft::format("{}/signal all 9; {} restore", host::scripts_folder, host::program_file);
    for (const auto& [id, execution] : lab.executions) {
        execution->signal(SIGKILL);
    }
    std::vector<Child> killers;
    // A command in one guest may have started others by SSH.
    if (std::ranges::any_of(lab.machines, &Machine::has_run_commands)) {
        for (Machine& machine : lab.machines) {
            machine.has_run_commands = false;
            killers.push_back(machine.answers()
                                  ? machine.run(machine.host.is_native() ? natively : script)
                                  : Child{});
        }
    }
    if (!co_await lab.loop.until(
            [&] { return lab.check(), std::ranges::none_of(killers, &Child::is_running); },
            step_timeout)) {
        throw Failure(Status::lab, "a guest has not ended its programs in {}", step_timeout);
    }
}

/// Whether as many ports are Active as at the baseline. A driver may take a while to recover.
Task<bool> are_ports_back(Supervisor& lab) {
    const daemon::SubnetState state = co_await lab.fabric.ask(daemon::GetSubnetState{true});
    co_return !lab.baseline || state.inactive_ports <= lab.baseline->inactive_ports;
}

Task<api::Outcome> reset_lab(Call& call, api::Reset /*request*/) {
    Supervisor& lab = call.lab;
    co_await lab.fabric.ask(daemon::Restore{});
    for (OpenSm& manager : lab.managers) {
        manager.set_wanted(true);
    }
    co_await end_leftovers(lab);
    for (Machine& machine : lab.machines) {
        for (const uint32_t adapter : machine.host.hcas()) {
            machine.set_unplugged(adapter, false);
        }
        co_await machine.start();
    }
    for (Machine& machine : lab.machines) {
        co_await machine.wait_for_answer();
    }
    co_await lab.settle();
    co_await EventLoop::poll([&] { return are_ports_back(lab); }, 1min);
    daemon::SubnetState state = co_await lab.fabric.ask(daemon::GetSubnetState{true});
    if (!lab.baseline || lab.baseline->sweep_steps != state.sweep_steps || state.unswept ||
        state.unready) {
        co_await wait_until_ready(call, {});
        state = co_await lab.fabric.ask(daemon::GetSubnetState{true});
    }
    if (lab.baseline && state.inactive_ports > lab.baseline->inactive_ports) {
        call.warn("some ports that were Active have not come back");
    }
    lab.baseline = {state.inactive_ports, state.sweep_steps};
    co_await lab.fabric.ask(api::ClearCounters{});
    co_return call.outcome();
}

Task<api::Outcome> end_lab(Call& call, api::Down /*request*/) {
    const Arguments unsaved = co_await call.lab.end();
    for (const std::string& guest : unsaved) {
        call.warn(unsaved_warning(guest));
    }
    co_return call.outcome();
}

} // namespace

void add_lab_handlers(Router& router) {
    router.add(get_lab);
    router.add(get_openapi);
    router.add(get_logs);
    router.add(wait_for_lab);
    router.add(check_lab);
    router.add(reset_lab);
    router.add(end_lab);
}

} // namespace weft::lab
