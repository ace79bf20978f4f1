// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/supervisor.hpp"

namespace weft::lab {

using namespace std::chrono_literals;

Supervisor::Supervisor(const asio::any_io_executor& executor, LabFolder where, Plan wanted)
    : loop(executor), folder(std::move(where)), plan(std::move(wanted)) {
    loop.on_error = [this](const std::exception& error) {
        fail({Status::lab, "{}", error.what()});
    };
    for (auto guest = plan.guests.begin(); const fabric::Host& host : plan.hosts) {
        if (host.rank == plan.rank && host.runtime == fabric::Host::Runtime::vm) {
            machines.push_back(vms.emplace_back(*this, *guest++));
        } else if (host.rank == plan.rank && host.runtime == fabric::Host::Runtime::native) {
            machines.push_back(natives.emplace_back(*this, host));
        }
    }
    for (const ManagerPlan* manager : plan.managers()) {
        managers.emplace_back(*this, *manager, machine_of(manager->guest));
    }
    fabric.on<api::TimelineEvent>([this](const api::TimelineEvent& event) {
        if (event.kind == "guest") {
            log.note(event.text);
            vm_warnings.insert(event.text);
        }
        add_event(event);
    });
    fabric.on<daemon::FaultChanged>(std::bind_front(&Supervisor::do_host_fault, this));
    fabric.on<daemon::Hello>([this](const daemon::Hello& hello) {
        openapi.merge(hello.openapi);
        has_fabric = true;
    });
}

Task<> Supervisor::start(posix::Fd fabric_socket) {
    if (!fabric_socket) {
        auto [ours, theirs] = posix::socket_pair();
        fabric_process_ =
            spawn({qemu::installation() / "lib/weft/weft-fabric", folder.fabric_plan()},
                  {.more = {theirs.get()}});
        loop.start(watch(fabric_process_, "fabric"));
        fabric_socket = std::move(ours);
    }
    fabric.connect(std::move(fabric_socket));
    // Guests and "weft mad" see the configuration even if the lab has no manager.
    ManagerConfig{plan.manager}.stage(folder);
    for (OpenSm& manager : managers) {
        manager.configure(ManagerConfig{manager.plan});
    }

    // QEMU gives up at once if its HCA's socket is not there yet.
    co_await loop.until([this] { return check(), has_fabric; });
    co_await host_files.catch_up();
    loop.start(host_files.keep_fresh());
    for (Machine& machine : machines) {
        co_await machine.start();
    }
    for (OpenSm& manager : managers) {
        loop.start(manager.live());
    }
}

Task<> Supervisor::run(posix::Fd fabric_socket) {
    loop.start(start(std::move(fabric_socket)));
    co_await loop.until([this] { return is_ending_; });
    continue_descendants(getpid());
    std::map<std::string, Child> savers;
    for (Machine& machine : machines) {
        savers[machine.name()] = machine.start_saving();
    }
    const auto is_saving = [](const auto& each) { return each.second.is_running(); };
    co_await loop.until([&] { return std::ranges::none_of(savers, is_saving); },
                        Machine::saving_timeout);
    for (const auto& [name, saver] : savers) {
        if (saver.is_running()) {
            unsaved_.push_back(name);
        }
    }
    has_ended_ = true;
    loop.notify();
    if (plan.purpose == Purpose::serving) { // the user's VMs outlive us, and await replies
        fabric.close();
        co_await loop.until([this] { return !fabric_process_.is_running(); }, 5s);
    }
}

Task<Arguments> Supervisor::end() {
    is_ending_ = true;
    loop.notify();
    co_await loop.until([this] { return has_ended_; });
    co_return unsaved_;
}

Task<> Supervisor::watch(Child process, std::string name) {
    co_await loop.until([&] { return !process.is_running(); });
    fail({Status::lab, "the lab's {} ended with status {}; {} may say why, and {} clears up", name,
          process.status().value_or(0), folder.command("logs"), folder.command("down")});
}

void Supervisor::fail(const Failure& failure) {
    if (!failure_ && !has_ended_) {
        failure_ = failure;
        log.note(failure.what());
        loop.notify();
    }
}

void Supervisor::check() const {
    if (failure_) {
        throw Failure{*failure_};
    }
    if (has_ended_) {
        throw Failure(Status::lab, "the lab has ended");
    }
}

void Supervisor::check_all() const {
    check();
    for (const Machine& machine : machines) {
        if (!machine.is_stopped()) {
            machine.check();
        }
    }
}

api::LabStatus Supervisor::status() const {
    const auto text_of = [](const std::optional<Failure>& failure) {
        return failure ? failure->what() : api::Text{};
    };
    api::LabStatus status{
        folder.name(), api::LabState::running, plan.topology, text_of(failure_), {}, {}, plan.rank,
        plan.ranks};
    for (const Machine& machine : machines) {
        status.guests.push_back({machine.name(), machine.state(), machine.kernel_release(),
                                 machine.name() == plan.manager.guest, text_of(machine.failure()),
                                 machine.host.is_native()});
    }
    for (const OpenSm& manager : managers) {
        status.subnet_managers.push_back({manager.plan.node_name,
                                          manager.plan.kind == ManagerPlan::native, manager.state(),
                                          manager.complaints.fallback()});
    }
    if (failure_ || std::ranges::any_of(
                        machines, [](const Machine& each) { return each.failure().has_value(); })) {
        status.state = api::LabState::failed;
    } else if (std::ranges::count(machines, api::GuestState::booting, &Machine::state) != 0) {
        status.state = api::LabState::starting;
    }
    return status;
}

Task<> Supervisor::settle() {
    const auto is_settled = [this] {
        check();
        return std::ranges::none_of(vms, &Vm::is_busy) &&
               std::ranges::all_of(managers, &OpenSm::is_settled);
    };
    if (!co_await loop.until(is_settled, step_timeout)) {
        throw Failure(Status::lab, "a guest or OpenSM has not acted on the change in {}; see {}",
                      step_timeout, folder.command("logs"));
    }
    co_await host_files.catch_up();
}

Machine* Supervisor::machine_of(const std::string& host) {
    const auto found = std::ranges::find(machines, host, &Machine::name);
    return found == machines.end() ? nullptr : &*found;
}

Task<Machine*> Supervisor::find_machine(std::string node) {
    if (machine_of(node) == nullptr) { // a guest's plain name works even if the fabric is stopped
        daemon::FindNode request{node, true};
        node = (co_await fabric.ask(std::move(request))).name;
    }
    if (Machine* machine = machine_of(node)) {
        co_return machine;
    }
    const auto host = std::ranges::find(plan.hosts, node, &fabric::Host::name);
    if (host == plan.hosts.end()) {
        refuse(R"({0} has no VM; give it one with "weft up --vm {0}", or use --native {0})", node);
    }
    if (host->runtime == fabric::Host::Runtime::container) {
        refuse("{} is a container of your own, so weft has no way into it", node);
    }
    if (host->runtime == fabric::Host::Runtime::users_vm) {
        refuse("{}'s VM is your own, so weft has no way into it", node);
    }
    check_is_here(node);
    throw std::logic_error(node + " has no machine");
}

void Supervisor::check_is_here(const std::string& name) const {
    const auto host = std::ranges::find(plan.hosts, name, &fabric::Host::name);
    if (host != plan.hosts.end() && host->rank != plan.rank) {
        refuse(
            "{0} is rank {1}'s; reach it by ssh from another guest, or on that rank's machine in "
            "the lab that \"weft list\" shows",
            name, host->rank);
    }
}

Child Supervisor::spawn(const Arguments& command, Process::Options streams) {
    for (int* stream : {&streams.output, &streams.errors}) {
        *stream = *stream < 0 ? log_pipe_.get() : *stream;
    }
    return loop.spawn(command, streams);
}

void Supervisor::report_guest(const std::string& name, std::string_view news) {
    const telemetry::Seconds now = std::chrono::system_clock::now().time_since_epoch();
    add_event({0, now.count(), "guest", name, weft::format("{} {}", name, news)});
}

void Supervisor::add_event(api::TimelineEvent event) {
    if (event.kind == "fault") {
        log.note(event.text);
    }
    event.id = timeline.empty() ? 1 : timeline.back().id + 1;
    timeline.push_back(std::move(event));
    if (timeline.size() > most_events) {
        timeline.pop_front();
    }
    loop.notify();
}

/// The part of a fault that the fabric cannot bring about alone.
void Supervisor::do_host_fault(const daemon::FaultChanged& fault) {
    if (fault.kind == faults::Kind::dead_manager && plan.manager.kind != ManagerPlan::none) {
        managers.front().count_fault(fault.is_active);
    }
    for (Machine& machine : machines) {
        for (const uint32_t node : fault.nodes) {
            if (fault.kind == faults::Kind::removal) {
                machine.count_removal(node, fault.is_active);
            } else if (is_of_pcie(fault.kind) && fault.is_active) {
                machine.raise_pcie_error(node, fault.kind == faults::Kind::pcie_fatal);
            }
        }
    }
}

} // namespace weft::lab
